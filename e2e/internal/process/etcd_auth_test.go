package process

import (
	"testing"

	"github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// storeAlone starts a cell's store with nothing above it.
func storeAlone(t *testing.T, cell matrix.Cell, store definition) (*controlPlane, error) {
	if testing.Short() {
		t.Skip("left out by -short: it starts a store")
	}
	g, dir := gomega.NewWithT(t), t.TempDir()
	cache, err := binaries.New(binaries.Options{Source: binaries.Build})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	keys, err := newKeys(t.TempDir(), cell.EtcdAuth)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	c := &controlPlane{environment: &environment{
		spec: cluster.Spec{Cell: cell, Binaries: cache}, supervisor: &child.Supervisor{StateDir: dir, LogDir: dir}, keys: keys, dir: dir,
	}}
	t.Cleanup(c.end)
	return c, c.start(t.Context(), c.environment, store)
}

func TestTheAPIServersUserMayTouchOnlyItsPrefix(t *testing.T) {
	g, cell := gomega.NewWithT(t), matrix.Cell{EtcdAuth: true, APIServerArgs: []string{"--etcd-prefix=tenant/"}}
	g.Expect(cell.Etcd.UnmarshalText([]byte("3.6"))).To(gomega.Succeed())
	c, err := storeAlone(t, cell, etcdDefinition())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	client, err := dialStore(c.keys.etcdTLS, c.top().ports...)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer client.Close()

	g.Expect(client.Put(t.Context(), "/tenant/a", "b")).Error().NotTo(gomega.HaveOccurred())
	for _, key := range []string{"/registry/a", "/tenant-2/a"} {
		g.Expect(client.Get(t.Context(), key)).Error().To(gomega.MatchError(rpctypes.ErrPermissionDenied))
	}
}
