// Package upgrade tests that open watches and informers come through upgrades and restores, on a control plane of its own.
package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		rollingUpgrade(),
		progressSupport(),
		restore(),
		apiServerUpgrade(),
	}
}

// recovery covers the API server and then a client, each of which backs off while it cannot list.
const recovery = 45 * time.Second

// upgradeTest is a scenario on its own control plane, with a watch and an informer open.
type upgradeTest struct {
	*suite.T
	objects  *trial.Objects
	view     trial.View
	follower *trial.RelistingWatch
	informer *trial.Informer
	// when and asking say how far the scenario has come, and whom it is judging. They start a failure's message.
	when, asking string

	// plane and members are set if the steps are etcd's.
	plane   target.EtcdUpgrade
	members []etcdcheck.Member
}

// openClients moves the scenario to a control plane, which stop ends.
func openClients(t *suite.T, on target.Target, stop func()) *upgradeTest {
	t.Cleanup(func(context.Context) error { stop(); return nil })
	u := &upgradeTest{T: t.On(on)}
	u.OnFailure(func(ctx context.Context, result *report.Result) {
		u.Diagnose(ctx, result)
		result.Step = u.when
		if u.asking != "" {
			result.Message = fmt.Sprintf("%s, at %s: %s", cmp.Or(u.when, "before the first step"), u.asking, result.Message)
		}
	})
	u.objects = u.Objects()
	u.objects.Seed()
	u.view = u.objects.AllNamespaces()
	u.follower, u.informer = u.view.WatchAndRelist(u.view.List(wire.Query{})), u.view.Inform(wire.AllowStreaming)
	return u
}

// step takes a step of the runbook and waits for the API server to answer again.
func (u *upgradeTest) step(doing string, step func(context.Context) error) {
	u.Logf(report.MomentRequest, "%s", doing)
	u.when = "after " + doing
	u.Must(step(u.Context()), doing)
	answers := u.Client.Ping
	u.Must(wait.PollUntilContextTimeout(u.Context(), trial.PromptTimeout/20, recovery, true, func(ctx context.Context) (bool, error) {
		return answers(ctx) == nil, nil
	}), "waiting for the API server after "+doing)
	// Pings that the step held up say nothing of the machine.
	u.UseClock(clock.New(answers))
}

// takeSteps takes each step under churn. After each, it demands that the writes have survived, that judge is
// content and that the open clients have come through. It returns how many writes were acknowledged.
func (u *upgradeTest) takeSteps(count int, doing string, take func(context.Context, int) error, judge func()) (writes int) {
	for n := range count {
		churn := u.objects.Churn(trial.Load{AllLocations: true, ThroughErrors: true})
		churn.Await(suite.Burst)
		u.step(fmt.Sprintf("%s %d", doing, n+1), func(ctx context.Context) error { return take(ctx, n) })
		churn.Await(suite.Burst)
		u.expectWritesSurvived()
		judge()
		u.follower.RelistIfExpired()
		churn.Stop()
		u.expectClientsCurrent()
		writes += churn.Acked()
	}
	u.Notef("the watch relisted %d times, and the informer %d times", u.follower.Relists, u.informer.Relists())
	return writes
}

func (u *upgradeTest) expectClientsCurrent() {
	u.follower.ExpectCaughtUp()
	u.informer.ExpectCurrent(recovery)
}

func (u *upgradeTest) expectWritesSurvived() {
	answer := u.view.TryList(wire.Query{}, recovery)
	u.ExpectSuccess(answer.Seen, answer.Err, answer.Answered)
	writes := answer.Seen.Writes
	if finding := cmp.Or(history.Fresh(writes, answer.Snapshot), history.Listed(writes, history.Filter{}, answer.Snapshot)); finding != nil {
		u.Failf(answer.Seen, violation.LostWrite, "%s", finding.Message)
	}
}
