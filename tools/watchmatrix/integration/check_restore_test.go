package integration

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestCheckFindsARestoreWithNoRevisionBump(t *testing.T) {
	t.Parallel()
	// From 1.34, an exact LIST may come from the cache too.
	for _, kubernetes := range []string{"1.33", "1.36"} {
		t.Run(kubernetes, func(t *testing.T) { newUser(t).checkAfterARestore(kubernetes) })
	}
}

func (u *user) checkAfterARestore(kubernetes string) {
	// The API server's own writes must not catch up with these during the first checks.
	const undone = 100
	cell := matrix.Cell{Kubernetes: u.version(kubernetes), Etcd: u.version("3.5.21"), Upgrade: matrix.Upgrade{SkipRevisionBump: true}}
	upgrade, err := u.liveCell(cell).cluster.Target().Upgrades.StartUpgrade(u.t.Context(), scenarios.UpgradeOfEtcd)
	u.Expect(err).NotTo(HaveOccurred())
	u.t.Cleanup(upgrade.Stop)
	config := rest.CopyConfig(upgrade.Target().Config)
	config.QPS = -1
	u.writeKubeconfig("kubeconfig", config.Host)
	c := liveCluster{user: u, admin: dynamic.NewForConfigOrDie(config)}
	write := func(prefix string, count int) {
		c.createAll(count, func(i int) string {
			return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-%d, namespace: default}}", prefix, i)
		})
	}
	failsAsRestored := func(flags string) {
		check := u.run(1, "watchmatrix check "+flags)
		u.Expect(u.failures("_artifacts")).To(HaveEach(hasCause("restore-without-bump", report.RoleStore)), check.transcript)
		u.t.Logf("check %s took %d ms", flags, u.cell("_artifacts", "check").DurationMS)
	}

	write("kept", 3)
	u.Expect(upgrade.Snapshot(u.t.Context())).Error().NotTo(HaveOccurred())
	write("undone", undone)
	u.run(0, "watchmatrix check --strict --focus sweep/cache")
	u.Expect(upgrade.Restore(u.t.Context())).To(Succeed())
	failsAsRestored("--write")
	failsAsRestored("--resource configmaps")
	write("later", 2*undone)
	failsAsRestored("")
}
