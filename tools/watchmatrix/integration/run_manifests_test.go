package integration

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestTheMatrixFileOfARealClustersManifestsRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Expect(os.CopyFS(u.home, os.DirFS("../internal/manifests/testdata"))).To(Succeed())
	const run = "watchmatrix run --focus consistent-watch/with-bookmarks --matrix "

	u.run(0, "watchmatrix plan --from-manifests stock > stock.yaml")
	u.run(0, run+"stock.yaml --out stock-out")
	u.Expect(u.cell("stock-out", "k8s-1.33.13_etcd-3.5.21").Status).To(Equal(report.Pass))

	// This cluster has WatchList on, without which 1.33 passes on any etcd.
	u.run(0, "watchmatrix plan --from-manifests external --etcd 3.5.12 > external.yaml")
	u.run(0, run+"external.yaml --out external-out")
	u.Expect(u.cell("external-out", "k8s-1.33.13_etcd-3.5.12").Results).To(HaveExactElements(HaveField("CauseID", report.CauseID("etcd-too-old"))))

	for flags, want := range map[string]string{
		"external":                "name its version with --etcd",
		"stock --format json":     "has no use for --format",
		"stock --etcd 3.5.12,3.6": "one version of each server",
		"''":                      "--from-manifests is empty",
	} {
		refused := u.run(2, "watchmatrix plan --from-manifests "+flags)
		u.Expect(refused.progress()).To(ContainSubstring(want))
		u.Expect(refused.out()).To(BeEmpty())
	}
}
