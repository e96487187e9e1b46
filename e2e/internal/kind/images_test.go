package kind

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func cellOf(t *testing.T, kubernetes, etcd string) (cell matrix.Cell) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(cell.Kubernetes.UnmarshalText([]byte(kubernetes))).To(Succeed())
	g.Expect(cell.Etcd.UnmarshalText([]byte(etcd))).To(Succeed())
	return cell
}

// registryClient has two locally built nodes of 1.36. It notes each pull beside itself, and fails those of a "missing" image.
const registryClient = `for image; do :; done
case $1 in
images) printf '%s\n' "$image:v1.36.8" "$image:v1.36.10" "$image:<none>" ;;
pull) case $image in *missing*) echo "manifest unknown" >&2; exit 1 ;; esac; echo "$image" >>"$0.pulled" ;;
image) case $image in
	localhost/watchmatrix/node:*) echo '[{"Id":"built","RepoDigests":["localhost/n@sha256:x"],"Config":{"Labels":{"watchmatrix.etcd":"3.5.12,3.6.18"}}}]' ;;
	*) grep -qxF "$image" "$0.pulled" && echo '[{"Id":"sha256:id","RepoDigests":["r@sha256:pulled"]}]' ;;
	esac ;;
esac`

func TestImagesOfACell(t *testing.T) {
	const built, node133, node136 = "localhost/watchmatrix/node:v1.36.10", "docker.io/kindest/node:v1.33.12", "docker.io/kindest/node:v1.36.4"
	for name, test := range map[string]struct {
		kubernetes, etcd string
		own              matrix.Images
		podNetwork       bool
		source           binaries.Source
		wantNode         string
		wantEtcd         string
		pulls            int
		refusal          string
	}{
		"the newest built here":     {kubernetes: "1.36", etcd: "3.6", wantNode: built, wantEtcd: "localhost/watchmatrix/etcd:3.6.18"},
		"an etcd that it lacks":     {kubernetes: "1.36", etcd: "3.5.15", wantNode: built, wantEtcd: "registry.k8s.io/etcd:3.5.15-0", pulls: 1},
		"published":                 {kubernetes: "1.33", etcd: "3.6", wantNode: node133, wantEtcd: "registry.k8s.io/etcd:3.6.8-0", pulls: 2},
		"the newest":                {kubernetes: "1.37", etcd: "3.7", wantNode: "docker.io/kindest/node:v1.37.0", wantEtcd: "registry.k8s.io/etcd:3.7.0-0", pulls: 2},
		"a patch with no pin":       {kubernetes: "1.33.1", etcd: "3.5.12", wantNode: "docker.io/kindest/node:v1.33.1", wantEtcd: "registry.k8s.io/etcd:3.5.12-0", pulls: 2},
		"published for its network": {kubernetes: "1.36", etcd: "3.6", podNetwork: true, wantNode: node136, wantEtcd: "registry.k8s.io/etcd:3.6.8-0", pulls: 2},
		"no network, if no pulls":   {kubernetes: "1.36", etcd: "3.5.12", podNetwork: true, source: binaries.Build, wantNode: built, wantEtcd: "localhost/watchmatrix/etcd:3.5.12"},
		"the cell's own":            {kubernetes: "1.36", etcd: "3.6", own: matrix.Images{Node: "n:1", Etcd: "e:1"}, wantNode: "n:1", wantEtcd: "e:1", pulls: 2},
		"build pulls none":          {kubernetes: "1.33", etcd: "3.6", source: binaries.Build, refusal: `pulls none; "go run ./tools/nodeimage --k8s 1.33"`},
		"not in its registry":       {kubernetes: "1.36", etcd: "3.6", own: matrix.Images{Node: "missing:1"}, refusal: "missing:1 is not here and cannot be pulled"},
		"a minor with no pin":       {kubernetes: "1.99", etcd: "3.6", refusal: "no node image is pinned for Kubernetes 1.99"},
		"an etcd with no image":     {kubernetes: "1.36", etcd: "3.5.18", refusal: "no image of etcd 3.5.18 was published"},
		"an etcd with no pin":       {kubernetes: "1.36", etcd: "3.99", refusal: "no image is pinned for etcd 3.99"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("WATCHMATRIX_SOURCE", "auto")
			g, dir, cell := NewWithT(t), t.TempDir(), cellOf(t, test.kubernetes, test.etcd)
			cell.Images = test.own
			store, err := binaries.New(binaries.Options{Dir: dir, Source: test.source})
			g.Expect(err).NotTo(HaveOccurred())

			found, err := writeClient(t, dir, Docker, registryClient).getImages(t.Context(), cluster.Spec{Cell: cell, PodNetwork: test.podNetwork, Binaries: store, Logf: t.Logf})

			pulled, _ := os.ReadFile(filepath.Join(dir, "docker.pulled"))
			g.Expect(strings.Fields(string(pulled))).To(HaveLen(test.pulls))
			if test.refusal != "" {
				g.Expect(err).To(MatchError(ContainSubstring(test.refusal)))
				return
			}
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(withoutDigest(found.node.Name)).To(Equal(test.wantNode))
			g.Expect(found.etcd.Name).To(Equal(test.wantEtcd))
			g.Expect(found.etcdBundled).To(Equal(strings.HasPrefix(test.wantEtcd, localEtcdRepository)))
			g.Expect(found.node.Digest == "sha256:built").To(Equal(test.wantNode == built))
		})
	}
}

func TestEveryDefaultCellHasPublishedImagesAndItsNodeADigest(t *testing.T) {
	g := NewWithT(t)
	for _, cell := range matrix.Default() {
		g.Expect(publishedNode(cell.Kubernetes)).To(MatchRegexp(`:v` + cell.Kubernetes.String() + `\.\d+@sha256:[0-9a-f]{64}$`))
		g.Expect(publishedEtcd(cell.Etcd)).To(ContainSubstring(":" + cell.Etcd.String()))
	}
}
