//go:build slow

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestSlowCheckWritesThroughAnHTTP1ProxyAndReadsEtcd(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.36", "3.6")
	c.write("proxied", kubeconfigText(fmt.Sprintf("server: %q, insecure-skip-tls-verify: true", c.http1Proxy()), "token: "+operatorToken))
	keys := filepath.Join(filepath.Dir(c.cluster.Kubeconfig()), "pki", "etcd")
	c.run(0, fmt.Sprintf("watchmatrix check --kubeconfig proxied --write --etcd-endpoints %s --etcd-cacert '%[2]s/ca.crt' --etcd-cert '%[2]s/client.crt' --etcd-key '%[2]s/client.key'",
		strings.Join(c.cluster.Target().Etcd.ClientConfig().Endpoints, ","), keys))

	c.Expect(c.checked("_artifacts")).To(And(
		HaveEach(report.Pass), HaveKey("wildcard/informer"), HaveKey("storage/request-progress"), HaveKey("storage/members"),
		Not(HaveKey("storage/delete-at-compaction")), Not(HaveKey("upgrade/rolling")),
	))
	c.Expect(c.leftovers()).To(BeEmpty())
}

func TestSlowCheckWritesTheUsersOwnType(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.21")
	c.apply(crdManifest("Widget", "Cluster"))
	const sample = "{apiVersion: example.test/v1, kind: Widget, metadata: {name: mine}, spec: {size: 1}}"
	c.Eventually(func() error { return c.create(sample) }).Should(Succeed())
	c.write("widget.yaml", sample)

	c.run(0, "watchmatrix check --write --resource widgets.example.test --sample widget.yaml")
	c.Expect(c.checked("_artifacts")).To(And(HaveEach(report.Pass), HaveKey("consistent-watch/from-list widgets.example.test")))
	c.Expect(c.leftovers("example.test/v1 Widget")).To(BeEmpty())
	c.Expect(c.create(sample)).To(MatchError(ContainSubstring("already exists")), "the user's own object is untouched")

	c.Expect(c.run(3, "watchmatrix check --write --resource widgets").out()).To(ContainSubstring("may need a sample"))
}

func TestSlowCheckWritesWithoutTheRightToMakeCRDs(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.21")
	c.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: core},
		rules: [{apiGroups: [""], resources: ["*"], verbs: ["*"]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: core},
		roleRef: {kind: ClusterRole, name: core}, subjects: [{kind: User, name: tenant}]}`)

	c.run(0, "watchmatrix check --as tenant --write")
	c.Expect(c.checked("_artifacts")).To(And(
		HaveKeyWithValue("consistent-watch/from-list", report.Pass), HaveKeyWithValue("watchlist/fallback", report.Pass),
		HaveKeyWithValue("consistent-watch/most-recent", report.Skip),
	))
	c.Expect(c.leftovers()).To(BeEmpty())
}
