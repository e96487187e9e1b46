// Package upgrade tests that open watches and informers come through upgrades and restores, on a control plane of its own.
package upgrade

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		rollingUpgrade(),
		progressSupport(),
		restore(),
		apiServerUpgrade(),
		path(),
	}
}

// upgradeTest is a scenario on its own control plane, with a watch and an informer open.
type upgradeTest struct {
	*suite.T
	plane target.Upgrade
	steps []target.UpgradeStep
	// clients follow a type of the API server's own, and aggregated each type of the user's server.
	clients    *trial.Followers
	aggregated []*trial.Followers
	// members is set if etcd is upgraded or restored.
	members []etcdcheck.Member

	// stage, when and asking say how far the scenario has come, and whom it is judging. They start a failure's message.
	stage, when, asking string
	// subject is set while a type of the user's server is judged.
	subject *target.Subject
}

// start moves the scenario to a new control plane, and opens the clients.
func start(t *suite.T, kind target.UpgradeKind) *upgradeTest {
	plane, err := t.Target.Upgrades.StartUpgrade(t.Context(), kind)
	t.Must(err, "starting a control plane to upgrade")
	t.Cleanup(func(context.Context) error { plane.Stop(); return nil })
	u := &upgradeTest{T: t.On(plane.Target()), plane: plane, steps: t.Target.Upgrades.Steps(kind)}
	u.OnFailure(u.diagnose)
	u.clients = u.ObjectsOf(u.OwnType(), suite.Namespaces).Follow()
	u.eachSubject(func(int) {
		u.aggregated = append(u.aggregated, u.ObjectsOfSubject(*u.subject, suite.Namespaces).Follow())
	})
	return u
}

func (u *upgradeTest) diagnose(ctx context.Context, result *report.Result) {
	u.DiagnoseOn(ctx, u.subject, result)
	// Each API server has just passed the same test.
	if u.asking == reverseProxy {
		diagnosis.Explain(result, diagnosis.FrontCause(result.Violation))
	}
	if result.Step = u.stage + u.when; u.subject != nil {
		result.Message = fmt.Sprintf("on %s: %s", u.subject.Resource.GroupResource(), result.Message)
	}
	if u.asking != "" {
		result.Message = fmt.Sprintf("%s, at %s: %s", cmp.Or(result.Step, "before the first step"), u.asking, result.Message)
	}
}

// eachSubject judges each type of the user's server, if there is one.
func (u *upgradeTest) eachSubject(judge func(n int)) {
	if service := u.Target.APIService; service != nil {
		for n := range service.Subjects {
			u.subject = &service.Subjects[n]
			judge(n)
		}
		u.subject = nil
	}
}

func (u *upgradeTest) eachClient(judge func(*trial.Followers)) {
	judge(u.clients)
	u.eachSubject(func(n int) { judge(u.aggregated[n]) })
}

// step takes a step of the runbook and waits for the API server to answer again.
func (u *upgradeTest) step(doing string, step func(context.Context) error) {
	u.Logf(report.MomentRequest, "%s", doing)
	u.when = "after " + doing
	u.Must(step(u.Context()), doing)
	answers := u.Client.Ping
	u.Must(wait.PollUntilContextTimeout(u.Context(), trial.PromptTimeout/20, trial.Recovery, true, func(ctx context.Context) (bool, error) {
		return answers(ctx) == nil, nil
	}), "waiting for the API server after "+doing)
	// Pings that the step held up say nothing of the machine.
	u.UseClock(clock.New(answers))
}

// takeSteps takes each step under churn. After each, it demands that the writes have survived, that judge is
// content and that the open clients have come through. It returns how many writes were acknowledged.
func (u *upgradeTest) takeSteps(count int, doing string, take func(context.Context, int) error, judge func()) (writes int) {
	for n := range count {
		churns := map[*trial.Followers]*trial.Churn{}
		u.eachClient(func(f *trial.Followers) {
			churns[f] = f.Objects.Churn(trial.Load{AllLocations: true, ThroughErrors: true})
			churns[f].Await(suite.Burst)
		})
		u.step(fmt.Sprintf("%s %d", doing, n+1), func(ctx context.Context) error { return take(ctx, n) })
		u.eachClient(func(f *trial.Followers) {
			churns[f].Await(suite.Burst)
			f.ExpectWritesSurvived()
		})
		judge()
		u.eachClient(func(f *trial.Followers) {
			f.Watch.RelistIfExpired()
			churns[f].Stop()
			f.ExpectCurrent()
			writes += churns[f].Acked()
		})
	}
	return writes
}

func (u *upgradeTest) noteRelists() {
	u.Notef("the watch relisted %d times, and the informer %d times", u.clients.Watch.Relists, u.clients.Informer.Relists())
}
