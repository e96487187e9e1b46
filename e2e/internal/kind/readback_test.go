package kind

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

func TestFlagsThatDidNotReachAServerAreAnError(t *testing.T) {
	g, c := NewWithT(t), kindCluster{spec: cluster.Spec{Cell: cellOf(t, "1.36", "3.6")}}
	c.spec.Cell.APIServerArgs = []string{"--v=2", "--watch-cache=false"}
	confirm := func(s server, running ...string) error {
		c.node.engine = writeClient(t, t.TempDir(), Docker, `printf '%s\0' `+strings.Join(running, " "))
		return c.confirmFlags(t.Context(), s, "7")
	}

	g.Expect(confirm(apiServer, "kube-apiserver", "--secure-port=6443", "--v=2", "--watch-cache=false")).To(Succeed())
	g.Expect(confirm(apiServer, "kube-apiserver", "--v=2")).To(MatchError(MatchRegexp("kube-apiserver runs without --watch-cache=false.*WATCHMATRIX_CACHE")))
	g.Expect(confirm(etcdServer, c.etcdCommand()...)).To(Succeed())
	g.Expect(confirm(etcdServer, "etcd", "--data-dir=/var/lib/etcd")).To(MatchError(ContainSubstring("etcd runs without")))
}

func TestOnlyANodeThatRunsPodsMustBecomeReady(t *testing.T) {
	g := NewWithT(t)
	c := kindCluster{node: node{engine: writeClient(t, t.TempDir(), Docker, `echo "timed out on $7" >&2; exit 1`)}}
	g.Expect(c.awaitNode(t.Context())).To(Succeed())
	c.spec.PodNetwork = true
	g.Expect(c.awaitNode(t.Context())).To(MatchError(HaveSuffix("timed out on node")))
}
