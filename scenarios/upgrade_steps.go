package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/membership"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/store"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// recovery covers the API server and then a client, each of which backs off while it cannot list.
const recovery = 45 * time.Second

// rehearsing is a scenario on its own control plane, with a watch and an informer open.
type rehearsing struct {
	*stage
	plane    Rehearsal
	members  []membership.Member
	objects  *trial.Objects
	view     trial.View
	follower *trial.Follower
	informer *trial.Informer
}

func (s *stage) rehearse() *rehearsing {
	plane, err := s.target.Upgrades.StartRehearsal(s.Context())
	s.Must(err, "starting a control plane to rehearse on")
	s.Cleanup(func(context.Context) error { plane.Stop(); return nil })
	r := &rehearsing{stage: s.on(plane.Target()), plane: plane}
	r.members = r.listMembers()
	r.objects = r.stage.objects()
	r.objects.Seed()
	r.view = r.objects.Everywhere()
	r.follower, r.informer = r.view.Follow(r.view.List(wire.Query{})), r.view.Inform(wire.AsServed)
	return r
}

// step takes a step of the runbook and waits for the API server to answer again.
func (r *rehearsing) step(doing string, step func(context.Context) error) {
	r.Momentf(report.MomentRequest, "%s", doing)
	r.Must(step(r.Context()), doing)
	answers := r.session.client.Ping
	r.Must(wait.PollUntilContextTimeout(r.Context(), trial.Soon/20, recovery, true, func(ctx context.Context) (bool, error) {
		return answers(ctx) == nil, nil
	}), "waiting for the API server after "+doing)
	// Control requests that the step held up say nothing of the machine.
	r.UseClock(control.NewClock(answers))
}

// snapshot makes sure that there is a way back, which holds every write so far.
func (r *rehearsing) snapshot() {
	last := r.objects.Create().RV
	revision, err := r.plane.Snapshot(r.Context())
	r.Must(err, "taking a snapshot")
	if history.RV(revision) < last {
		r.Errorf("the snapshot ends at revision %d, before the write that was acknowledged at %s", revision, last)
	}
	r.Notef("a snapshot at revision %d was verified", revision)
}

// upgradeMembers upgrades each member under churn, and demands that the open clients come through.
func (r *rehearsing) upgradeMembers() {
	from := r.etcdVersion()
	churn := r.objects.Churn(trial.Load{Everywhere: true, ThroughErrors: true})
	churn.Await(burst)
	for n := range r.plane.Members() {
		r.step(fmt.Sprintf("upgrading etcd member %d", n+1), func(ctx context.Context) error { return r.plane.UpgradeMember(ctx, n) })
		churn.Await(burst)
		r.expectWritesSurvived()
		// A stray member would keep the others from agreeing on the new version.
		r.expectSameMembers()
		r.follower.Mend()
	}
	churn.Stop()
	r.expectClientsCurrent()
	to := r.etcdVersion()
	if to == from {
		r.Skipf("etcd runs %s both before and after, so nothing was upgraded: set upgrade.to to another version", to)
	}
	r.Notef("%d members went from etcd %s to %s under %d acknowledged writes", r.plane.Members(), from, to, churn.Acked())
	r.Notef("the watch relisted %d times, and the informer %d times", r.follower.Relists, r.informer.Relists())
}

func (r *rehearsing) finishUpgrade() { r.step("finishing the upgrade", r.plane.FinishUpgrade) }

func (r *rehearsing) etcdVersion() string {
	oldest, err := store.Oldest(r.Context(), r.target.Etcd.ClientConfig())
	r.Must(err, "reading etcd's version")
	return oldest.Version.String()
}

func (r *rehearsing) expectSameMembers() {
	r.Check(trial.Exchange{Request: "etcd member list", Sent: time.Now()}, membership.Unchanged(r.members, r.listMembers()))
}

func (r *rehearsing) expectClientsCurrent() {
	r.follower.ExpectCaughtUp()
	r.informer.ExpectCurrent(recovery)
}

func (r *rehearsing) expectWritesSurvived() {
	answer := r.view.Ask(wire.Query{}, recovery)
	r.Answered(answer.Seen, answer.Err, answer.Answered)
	writes := answer.Seen.Writes
	if finding := cmp.Or(history.Fresh(writes, answer.Snapshot), history.Listed(writes, history.Filter{}, answer.Snapshot)); finding != nil {
		r.Failf(answer.Seen, violation.LostWrite, "%s", finding.Message)
	}
}
