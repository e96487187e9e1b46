//go:build external

package process

import (
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestStacksLeaveAClustersDatabaseAlone(t *testing.T) {
	g := gomega.NewWithT(t)
	cell := matrix.Cell{KineArgs: []string{"--endpoint=sqlite://" + filepath.Join(t.TempDir(), "state.db")}}
	g.Expect(cell.Kine.UnmarshalText([]byte("0.17.6"))).To(gomega.Succeed())
	c, err := storeAlone(t, cell, kineDefinition())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	client, err := dialStore(c.keys.etcdTLS, c.top().ports...)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer client.Close()
	const key = "/registry/namespaces/default"
	create := client.Txn(t.Context()).If(clientv3.Compare(clientv3.ModRevision(key), "=", 0)).Then(clientv3.OpPut(key, "a"))
	g.Expect(create.Commit()).Error().NotTo(gomega.HaveOccurred())
	c.end()

	_, err = storeAlone(t, cell, kineDefinition())
	g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("may be that of a real cluster")))
}
