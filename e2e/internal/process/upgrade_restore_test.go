//go:build slow

package process

import (
	"os"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestSlowDamagedSnapshotFailsVerification(t *testing.T) {
	g := gomega.NewWithT(t)
	version, err := matrix.ParseVersion("3.5.21")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	plane, err := storeAlone(t, matrix.Cell{Etcd: version}, etcdDefinition())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	r := &upgrade{plane: plane, etcd: componentOf[*etcd](plane.stack)}
	g.Expect(r.Snapshot(t.Context())).Error().NotTo(gomega.HaveOccurred())

	data, err := os.ReadFile(r.snapshotFile())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	data[len(data)/2]++
	g.Expect(os.WriteFile(r.snapshotFile(), data, 0o600)).To(gomega.Succeed())

	g.Expect(r.verifySnapshot(t.Context())).Error().To(gomega.MatchError(gomega.ContainSubstring("expected sha256")))
}
