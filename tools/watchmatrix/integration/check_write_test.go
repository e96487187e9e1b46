//go:build slow

package integration

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestSlowCheckWritesThroughAnHTTP1ProxyAndReadsEtcd(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.36", "3.6")
	c.writeKubeconfig("proxied", c.http1Proxy())
	c.run(0, "watchmatrix check --kubeconfig proxied --write --skip storage/stale-read"+c.etcdFlags())

	c.Expect(c.checkOutcomes("_artifacts")).To(And(
		HaveEach(report.Pass), HaveKey("wildcard/informer"), HaveKey("storage/request-progress"), HaveKey("storage/members"), HaveKey("storage/future-revision"),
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
	c.Expect(c.checkOutcomes("_artifacts")).To(And(HaveEach(report.Pass), HaveKey("consistent-watch/from-list widgets.example.test")))
	c.Expect(c.leftovers("example.test/v1 Widget")).To(BeEmpty())
	c.Expect(c.create(sample)).To(MatchError(ContainSubstring("already exists")), "the user's own object is untouched")

	c.Expect(c.run(3, "watchmatrix check --write --resource widgets").out()).To(ContainSubstring("may need a sample"))
}

func TestSlowCheckWritesWithoutPermissionToCreateCRDs(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.21")
	c.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: core},
		rules: [{apiGroups: [""], resources: ["*"], verbs: ["*"]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: core},
		roleRef: {kind: ClusterRole, name: core}, subjects: [{kind: User, name: tenant}]}`)

	c.run(0, "watchmatrix check --as tenant --write")
	c.Expect(c.checkOutcomes("_artifacts")).To(And(
		HaveKeyWithValue("consistent-watch/from-list", report.Pass), HaveKeyWithValue("watchlist/fallback", report.Pass),
		HaveKeyWithValue("consistent-watch/most-recent", report.Skip),
	))
	c.Expect(c.leftovers()).To(BeEmpty())
}

func TestSlowCheckSkipsNothingWithThePrintedRBAC(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [operator], verbs: [create, update, patch, delete]}]")
	c := u.liveCluster("1.33", "3.5.21", "--feature-gates=WatchList=true", "--audit-policy-file="+u.path("audit.yaml"), "--audit-log-path="+u.path("audit.log"))
	c.apply("{apiVersion: v1, kind: Namespace, metadata: {name: team}}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: team}}")

	const within = "--write --namespace team --as tenant"
	c.grant(within)
	c.run(0, "watchmatrix check --strict --upgrade-to 1.34 "+within)
	c.Expect(c.checkOutcomes("_artifacts")).To(And(HaveEach(report.Pass), HaveKey("wildcard/most-recent")))
	c.Expect(c.leftovers("probe.watchmatrix.test/v1 WatchmatrixProbe")).To(BeEmpty())
	c.Expect(c.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: team}}")).To(MatchError(ContainSubstring("already exists")))
	c.Expect(slices.Collect(strings.Lines(c.text("audit.log")))).To(HaveEach(ContainSubstring("/namespaces/team/")), "nothing else was even tried")

	roles := schema.GroupVersionResource{Group: "rbac.authorization.k8s.io", Version: "v1"}
	for _, roles.Resource = range []string{"clusterroles", "clusterrolebindings"} {
		c.Expect(c.admin.Resource(roles).Delete(t.Context(), "watchmatrix-read", metav1.DeleteOptions{})).To(Succeed())
	}
	for _, roles.Resource = range []string{"roles", "rolebindings"} {
		c.Expect(c.admin.Resource(roles).Namespace("watchmatrix-probe-1").Delete(t.Context(), "watchmatrix-read", metav1.DeleteOptions{})).To(Succeed())
	}
	c.grant("--write")
	c.run(0, "watchmatrix check --strict --write --as "+checkAccount)
	c.Expect(c.leftovers("probe.watchmatrix.test/v1 WatchmatrixProbe")).To(BeEmpty())
}
