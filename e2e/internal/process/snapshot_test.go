//go:build slow

package process

import (
	"os"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestSlowDamagedSnapshotFailsVerification(t *testing.T) {
	g := gomega.NewWithT(t)
	store, err := binaries.New(binaries.Options{Source: binaries.Build})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	version, err := matrix.ParseVersion("3.5.21")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	dir := t.TempDir()
	keys, err := newKeys(t.TempDir(), false)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	r := &rehearsal{plane: &controlPlane{site: &site{
		spec: cluster.Spec{Cell: matrix.Cell{Etcd: version}, Binaries: store}, family: &child.Family{StateDir: dir, LogDir: dir}, keys: keys, dir: dir,
	}}}
	defer r.Stop()
	g.Expect(r.plane.grow(t.Context(), r.plane.site, etcdLink())).To(gomega.Succeed())
	r.etcd = partOf[*etcd](r.plane.chain)
	g.Expect(r.Snapshot(t.Context())).Error().NotTo(gomega.HaveOccurred())

	data, err := os.ReadFile(r.snapshotFile())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	data[len(data)/2]++
	g.Expect(os.WriteFile(r.snapshotFile(), data, 0o600)).To(gomega.Succeed())

	g.Expect(r.verifySnapshot(t.Context())).Error().To(gomega.MatchError(gomega.ContainSubstring("expected sha256")))
}
