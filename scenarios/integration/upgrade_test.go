//go:build slow

package integration

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// refusesWatchesAtLast is an upgrade whose API server, once restarted, answers LISTs and no watch.
type refusesWatchesAtLast struct {
	scenarios.EtcdUpgrades
	scenarios.EtcdUpgrade
	restarted *atomic.Bool
}

func (r refusesWatchesAtLast) StartEtcdUpgrade(ctx context.Context) (_ scenarios.EtcdUpgrade, err error) {
	r.EtcdUpgrade, err = r.EtcdUpgrades.StartEtcdUpgrade(ctx)
	return r, err
}

func (r refusesWatchesAtLast) FinishUpgrade(ctx context.Context) error {
	r.restarted.Store(true)
	return r.EtcdUpgrade.FinishUpgrade(ctx)
}

func (r refusesWatchesAtLast) Target() scenarios.Target {
	target := r.EtcdUpgrade.Target()
	refused := func(request *http.Request) bool { return r.restarted.Load() && asks("watch=true")(request) }
	target.Config = answers(http.StatusUnprocessableEntity, "no watches", "").when(refused).before(target.Config).Config
	return target
}

func TestSlowRollingUpgradeJudgesItsClientsAfterTheRestart(t *testing.T) {
	t.Parallel()
	target := startStreaming(t, "3.5.21", 0)
	target.EtcdUpgrades = refusesWatchesAtLast{EtcdUpgrades: target.EtcdUpgrades, restarted: &atomic.Bool{}}
	result := runOne(t, open(t, target), "upgrade/rolling")
	expectFailure(t, result, v.RequestRefused)
	if result.Step != "after finishing the upgrade" {
		t.Errorf("the failure came at the step %q", result.Step)
	}
}
