package suite

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/fixture"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// T is what a scenario's body gets: one attempt, and the environment in which it runs.
type T struct {
	*trial.T
	Env
	// InEtcd is set once the scenario talks to etcd itself.
	InEtcd bool
	// UnderFaults is set once the scenario injects faults between the servers.
	UnderFaults bool

	owner       fixture.Owner
	usedSubject atomic.Bool
}

func (e Env) newT(attempt *trial.T) *T {
	t := &T{T: attempt, Env: e}
	t.UseClock(e.Clock)
	t.OnFailure(t.Diagnose)
	return t
}

// On moves the scenario to a control plane of its own, which takes what is written with it when it ends.
func (t *T) On(own target.Target) *T {
	env, err := Open(t.Context(), own, t.Facts)
	t.Must(err, "opening the scenario's own control plane")
	// The scenario restarts these servers itself, so their outages excuse nothing.
	env.Clock = clock.New(env.Client.Ping)
	return env.newT(t.T)
}

// Seed is what a random scenario draws its choices from: the target's, or else a new one. The result gives it.
func (t *T) Seed() int64 {
	seed := cmp.Or(t.Target.Random.Seed, 1+rand.Int64N(1<<31))
	t.RecordSeed(seed)
	return seed
}

// Connect gives a client for another server or user.
func (t *T) Connect(config *rest.Config) *wire.Client {
	client, err := wire.NewClient(config)
	t.Must(err, "connecting")
	return client
}

// Subject is the target's, which the result will name.
func (t *T) Subject() target.Subject {
	if t.Target.Subject == nil {
		t.Errorf("the scenario runs on one resource at a time, and the target names none")
	}
	t.usedSubject.Store(true)
	return *t.Target.Subject
}

// DiagnoseOn is Diagnose for a failure on a type that need not be the target's Subject. With nil, it is one of the API server's own.
func (t *T) DiagnoseOn(ctx context.Context, subject *target.Subject, result *report.Result) {
	on := &T{T: t.T, Env: t.Env}
	on.Target.Subject = subject
	on.usedSubject.Store(true)
	on.Diagnose(ctx, result)
}

// Diagnose gives a failure its cause and its fix.
func (t *T) Diagnose(ctx context.Context, result *report.Result) {
	failure := diagnosis.Failure{Result: *result, InEtcd: t.InEtcd, UnderFaults: t.UnderFaults}
	if subject := t.Target.Subject; subject != nil && t.usedSubject.Load() {
		failure.Aggregated = apiserver.OriginOf(ctx, t.Client, subject.Resource.GroupVersion()) == apiserver.Aggregated
		failure.Uncached = func() bool { return apiserver.LacksWatchCache(ctx, t.Readable(ctx, *subject)) }
		failure.OfAPIService = t.isOfAPIService(*subject)
		failure.SharesStore = failure.OfAPIService && t.Target.APIService.SharesStore
	}
	diagnosis.Explain(result, diagnosis.Diagnose(failure, t.Facts(ctx, t.Env)))
}

// EtcdMembers lists them, and ends the scenario if the store has none to show.
func (t *T) EtcdMembers() []etcdcheck.Member {
	listed, err := etcdcheck.ListMembers(t.Context(), t.Target.Etcd.ClientConfig())
	switch {
	case errors.Is(err, etcdcheck.ErrProxy), errors.Is(err, etcdcheck.ErrKine):
		t.Inapplicablef("%v", err)
	case etcdcheck.IsDenied(err):
		t.Skipf("%v", err)
	}
	t.Must(err, "asking etcd")
	return listed
}
