package wildcard

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	replicaNamespaces = 100
	// leastRate, in writes a second, is a busy cluster's. The writers aim at 200, and are many so that slow answers do not hold them back.
	leastRate              = 150
	busyWriters, busyPause = 40, 200 * time.Millisecond
	// A machine that cannot bear the load is given this many rounds, with a rest after each, for other work to end.
	lagRounds, lagRest = 20, 5 * time.Second
	// relistsPerRestart allows for a 410, and for an attempt that finds the cache still warming up.
	relistsPerRestart = 2
)

func laggingReplica() suite.Scenario {
	return suite.Scenario{
		ID:      "wildcard/replicas",
		Promise: "A LIST on one API server and a watch on a lagging one lose and repeat nothing, under churn and through a rolling restart.",
		Needs:   []suite.Capability{suite.Write, suite.Replicas},
		Cost:    suite.WholeMachine,
		Scope:   suite.OwnServers,
		OptIn:   true,
		Run: func(t *suite.T) {
			// Writes go to the target's own server, so that each has a known outcome.
			objects := t.ObjectsAcross(replicaNamespaces)
			objects.Seed()
			pair := startPair(t, objects)
			informers := []*trial.Informer{pair.view.Inform(wire.RefuseStreaming), pair.view.Inform(wire.AllowStreaming)}

			churn, follower := pair.lagUnderLoad()
			rate := meter(churn)
			for _, replica := range []*pairMember{pair.fresh, pair.lagging} {
				pair.restart(replica)
				churn.Await(5 * suite.Burst)
				follower.RelistIfExpired()
			}
			throughRestart := rate()
			churn.Stop()

			follower.ExpectCaughtUp()
			for _, informer := range informers {
				informer.ExpectCurrent(4 * trial.InformerTimeout)
				informer.ExpectFewRelists(2 * relistsPerRestart)
				pair.tooLarge += informer.Log().TooLarge
			}
			// What broke under a lighter load is broken. Only a pass needs the full one.
			if throughRestart < leastRate {
				t.Retryf("only %.0f writes a second went on through the rolling restart, where %d are needed", throughRestart, leastRate)
			}
			t.Notef("%.0f writes a second went on through the rolling restart", throughRestart)
			t.Notef("over %d writes, the watch relisted %d times, and the informers %d and %d times",
				len(objects.Writes()), follower.Relists, informers[0].Relists(), informers[1].Relists())
			t.Notef(`answers that said "too large resource version": %d`, pair.tooLarge)
		},
	}
}

// pair is two replicas behind the worst of load balancers: LISTs go to one, and watches to the one that lags.
type pair struct {
	t              *suite.T
	objects        *trial.Objects
	fresh, lagging *pairMember
	// view reads through the balancer.
	view     trial.View
	tooLarge int
}

type pairMember struct {
	target.Replica
	name string
	host string
	// view reads from this replica alone.
	view trial.View
	down atomic.Bool
}

func startPair(t *suite.T, objects *trial.Objects) *pair {
	start := func(name string) *pairMember {
		replica, err := t.Target.Replicas.StartReplica(t.Context())
		t.Must(err, "starting "+name)
		t.Cleanup(func(context.Context) error { replica.Stop(); return nil })
		address, _, err := rest.DefaultServerUrlFor(replica.Config())
		t.Must(err, "reading the address of "+name)
		member := &pairMember{Replica: replica, name: name, host: address.Host, view: objects.AllNamespaces().Via(t.Connect(replica.Config()))}
		member.warmUp()
		return member
	}
	p := &pair{t: t, objects: objects, fresh: start("the first replica"), lagging: start("the lagging replica")}
	config := rest.CopyConfig(p.fresh.Config())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return balancer{p, next} })
	p.view = objects.AllNamespaces().Via(t.Connect(config))
	return p
}

// warmUp has the server build its cache, which for a custom resource it does at the first request.
func (m *pairMember) warmUp() { m.view.List(wire.Query{RV: wire.AnyRV}) }

// lagUnderLoad returns a churn that has shown the least rate, and a watch that began ahead of its server.
func (p *pair) lagUnderLoad() (*trial.Churn, *trial.RelistingWatch) {
	t := p.t
	for round := 1; ; round++ {
		churn := p.objects.Churn(trial.Load{Writers: busyWriters, Pause: busyPause, AllLocations: true})
		rate := meter(churn)
		follower := p.followAhead(churn)
		reached := rate()
		if reached >= leastRate {
			t.Notef("%.0f writes a second went to %d namespaces while the replica lagged", reached, len(p.objects.Locations))
			return churn, follower
		}
		churn.Stop()
		follower.ExpectCaughtUp()
		follower.Stop()
		if round == lagRounds {
			t.Errorf("the machine never bore %d writes a second, and in the last of %d rounds only %.0f: run fewer cells side by side", leastRate, round, reached)
		}
		t.Sleep(lagRest)
	}
}

// followAhead lists on the fresh replica and watches on the other, while that has yet to hear of the LIST's resourceVersion.
func (p *pair) followAhead(churn *trial.Churn) *trial.RelistingWatch {
	t := p.t
	defer p.lagging.HoldEtcd()()
	t.Logf(report.MomentRequest, "etcd's traffic to the lagging replica is held")
	churn.Await(suite.Burst)
	list := p.view.List(wire.Query{})
	follower := p.view.WatchAndRelist(list)

	// Such a server must wait or refuse. What it has is too old.
	query := wire.Query{RV: list.RV.String(), NotOlderThan: true}
	answer := p.lagging.view.TryList(query, 2*trial.WaitTimeout)
	if status, ok := errors.AsType[*wire.Status](answer.Err); !ok || !status.TooLarge() {
		p.lagging.view.ExpectListed(query, answer)
		t.Errorf("the replica did not lag, though its etcd traffic was held")
	}
	p.tooLarge++
	return follower
}

func (p *pair) restart(member *pairMember) {
	member.down.Store(true)
	p.t.Logf(report.MomentRequest, "%s restarts", member.name)
	p.t.Must(member.Restart(p.t.Context()), "restarting "+member.name)
	member.warmUp()
	member.down.Store(false)
}

// meter gives the writes a second since it was called.
func meter(churn *trial.Churn) func() float64 {
	start, before := time.Now(), churn.Acked()
	return func() float64 { return float64(churn.Acked()-before) / time.Since(start).Seconds() }
}

type balancer struct {
	pair *pair
	next http.RoundTripper
}

func (b balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	to, spare := b.pair.fresh, b.pair.lagging
	if request.URL.Query().Has("watch") {
		to, spare = spare, to
	}
	if to.down.Load() {
		to = spare
	}
	request = request.Clone(request.Context())
	request.Host, request.URL.Host = to.host, to.host
	return b.next.RoundTrip(request)
}
