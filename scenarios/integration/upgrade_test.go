//go:build slow

package integration

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// refusesWatchesAtLast is an upgrade whose API server, once restarted, answers LISTs and no watch.
type refusesWatchesAtLast struct {
	scenarios.Upgrade
	restarted *atomic.Bool
}

func (r refusesWatchesAtLast) RestartAPIServer(ctx context.Context, n int, version string) error {
	r.restarted.Store(true)
	return r.Upgrade.RestartAPIServer(ctx, n, version)
}

func (r refusesWatchesAtLast) Target() scenarios.Target {
	target := r.Upgrade.Target()
	refused := func(request *http.Request) bool { return r.restarted.Load() && asks("watch=true")(request) }
	target.Config = answers(http.StatusUnprocessableEntity, "no watches", "").when(refused).before(target.Config).Config
	return target
}

func TestSlowRollingUpgradeJudgesItsClientsAfterTheRestart(t *testing.T) {
	t.Parallel()
	target := startStreaming(t, "3.5.21", 0)
	target.Upgrades = wrappedUpgrades{target.Upgrades, func(u scenarios.Upgrade) scenarios.Upgrade { return refusesWatchesAtLast{u, &atomic.Bool{}} }}
	result := runOne(t, open(t, target), "upgrade/rolling")
	expectFailure(t, result, v.RequestRefused)
	if result.Step != "after finishing the upgrade" {
		t.Errorf("the failure came at the step %q", result.Step)
	}
}

func TestSlowUpgradeToTheSameVersionIsNoPass(t *testing.T) {
	t.Parallel()
	target := startCell(t, matrix.Cell{Upgrade: matrix.Upgrade{To: parseVersion(t, "3.5.21")}})
	NewWithT(t).Expect(runInNewSession(t, target, "upgrade/rolling")).To(endsIn(report.Skip, "runs 3.5.21 both before and after"))
}

func TestSlowAnUpgradeOffEtcdsOwnPathIsNoPass(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	old := matrix.Cell{Etcd: parseVersion(t, "3.5.12"), APIServerArgs: []string{"--feature-gates=WatchList=true"}}
	byDefault := runInNewSession(t, startCell(t, old), "upgrade/rolling")
	g.Expect(byDefault.Outcome).To(Equal(report.Pass))
	g.Expect(byDefault.Notes).To(ContainElement(ContainSubstring("from etcd 3.5.12 to 3.5.37")))

	old.Upgrade.To = parseVersion(t, "3.6")
	target := startCell(t, old)
	for _, id := range []report.ScenarioID{"upgrade/rolling", "upgrade/progress-support"} {
		result := runInNewSession(t, target, id)
		g.Expect(result).To(failsWith("unsupported-upgrade", "upgrade-skips-release", "only from 3.5.26"))
		g.Expect(result.Remedy).To(ContainSubstring("at least 3.5.32"))
	}
}

func TestSlowLastMemberCompletesTheUpgrade(t *testing.T) {
	t.Parallel()
	g, ctx := NewWithT(t), t.Context()
	upgrade, err := startCell(t, matrix.Cell{Etcd: parseVersion(t, "3.5")}).Upgrades.StartUpgrade(ctx, scenarios.UpgradeOfEtcd)
	g.Expect(err).NotTo(HaveOccurred())
	defer upgrade.Stop()
	for n := range upgrade.Members() {
		g.Expect(upgrade.UpgradeMember(ctx, n, "3.6")).To(Succeed())
	}
	config := upgrade.Target().Etcd.ClientConfig()
	client, err := clientv3.New(config)
	g.Expect(err).NotTo(HaveOccurred())
	defer client.Close()
	for _, endpoint := range config.Endpoints {
		g.Expect(client.Status(ctx, endpoint)).To(HaveField("StorageVersion", "3.6.0"))
	}
}

func TestSlowRollingUpgradeCatchesAStrayMember(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	stray := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(stray.Close)
	target := startCell(t, matrix.Cell{})
	afterFirstMember(&target, func(ctx context.Context, r scenarios.Upgrade) error {
		config := r.Target().Etcd.ClientConfig()
		config.Logger = zap.NewNop()
		client, err := clientv3.New(config)
		if err != nil {
			return err
		}
		defer client.Close()
		// etcd takes a new member only once the others have been connected for 5 s.
		g.Eventually(func() error {
			_, err := client.MemberAddAsLearner(ctx, []string{stray.URL})
			return err
		}, time.Minute, time.Second).Should(Succeed())
		return nil
	})
	g.Expect(runInNewSession(t, target, "upgrade/rolling")).To(failsWith("members-changed", "upgrade-unsafe", `^etcd now lists member \w+ \(.*learner true\)$`))
}

func TestSlowAPIServerUpgradeToTheSameVersionIsNoPass(t *testing.T) {
	t.Parallel()
	const id = "upgrade/apiserver"
	g := NewWithT(t)
	target := startCell(t, matrix.Cell{Upgrade: matrix.Upgrade{Kubernetes: parseVersion(t, "1.33")}})
	g.Expect(runInNewSession(t, target, id)).To(endsIn(report.Skip, "was not upgraded"))

	target.Upgrades = nil
	g.Expect(runInNewSession(t, target, id)).To(HaveField("Inapplicable", true))
}

func TestSlowAMemberThatIsAheadIsNotDowngraded(t *testing.T) {
	t.Parallel()
	g, ahead := NewWithT(t), matrix.EtcdMember{Version: parseVersion(t, "3.6")}
	steps := []matrix.UpgradeStep{{Etcd: parseVersion(t, "3.5")}}
	target := startCell(t, matrix.Cell{EtcdMembers: []matrix.EtcdMember{{}, ahead, ahead}, Upgrade: matrix.Upgrade{Steps: steps}})
	plane, err := target.Upgrades.StartUpgrade(t.Context(), scenarios.UpgradeOfPath)
	g.Expect(err).NotTo(HaveOccurred())
	defer plane.Stop()

	for n := range plane.Members() {
		g.Expect(plane.UpgradeMember(t.Context(), n, "3.5")).To(Succeed())
	}

	var versions []string
	for _, endpoint := range plane.Target().Etcd.ClientConfig().Endpoints {
		client, err := etcdcheck.Dial(plane.Target().Etcd.ClientConfig(), endpoint)
		g.Expect(err).NotTo(HaveOccurred())
		defer client.Close()
		status, err := etcdcheck.Status(t.Context(), client)
		g.Expect(err).NotTo(HaveOccurred())
		versions = append(versions, status.Version)
	}
	g.Expect(versions).To(ConsistOf("3.5.37", HavePrefix("3.6."), HavePrefix("3.6.")))
}
