// Package robustness tests an API server and its store together, while their processes and their network fail.
package robustness

import (
	"net/http"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		pausedLeader(),
		failover(),
		random(),
		apiService(),
	}
}

func pausedLeader() suite.Scenario {
	return suite.Scenario{
		ID:      "robustness/paused-leader",
		Promise: "An object that was deleted while etcd's leader was paused does not come back at the API server of that member.",
		Needs:   []suite.Capability{suite.Write, suite.Members, suite.Testbed, suite.Quorum},
		Cost:    suite.Servers,
		Scope:   suite.OwnServers,
		OptIn:   true,
		Run: func(t *suite.T) {
			bed := testbed.Start(t, 2)
			server, elsewhere := bed.APIServers[testbed.OldLeader], bed.Via(1)
			objects := elsewhere.ObjectsOf(suite.ConfigMaps(), 1)
			reader := wire.Collection{
				Client: t.Connect(server.Config).WithoutRetries(), Resource: objects.Resource, Namespace: objects.Locations[0].Namespace,
			}
			toStore := server.ToStore.(target.RelayGate)
			var object *trial.Object
			var seen trial.Exchange
			var found history.Object
			var err error
			bed.ReadAtDeposedLeader(testbed.DeposedRead{
				Prepare: func() {
					object = objects.Create()
					_, err := reader.Get(t.Context(), object.Name)
					t.Must(err, "reading the object")
				},
				Isolate: toStore.Hold,
				Write:   func(int) { object.Delete() },
				Admit: func(startRead func()) bool {
					defer toStore.Open()
					if toStore.Queued() > 0 {
						return false
					}
					startRead()
					return t.Wait(trial.PromptTimeout, func() bool { return toStore.Queued() > 0 })
				},
				Read: func() {
					seen = trial.Exchange{Request: "GET " + reader.Path(object.Name), Sent: time.Now(), Writes: objects.Writes()}
					found, err = reader.Get(t.Context(), object.Name)
				},
				Judge: func() {
					switch code := wire.Code(err); {
					case err == nil:
						seen.Status = http.StatusOK
						elsewhere.Failf(seen, violation.NotLinearizable, "a GET found %s as stored at %s, after its delete had been acknowledged", found.Key, found.RV)
					case code >= http.StatusInternalServerError:
						t.Notef("the read was refused, as it may be: %v", err)
					case code != http.StatusNotFound:
						t.Must(err, "reading the object")
					}
				},
			})
		},
	}
}

// lagLimit is below the 5 s after which a member gives up its held stream of entries, and gets them by another.
const lagLimit = 2 * time.Second

func failover() suite.Scenario {
	return suite.Scenario{
		ID:      "robustness/failover",
		Promise: "A watch stays exact when its API server fails over to an etcd member that lags, and back.",
		Needs:   []suite.Capability{suite.Write, suite.Members, suite.Testbed, suite.Quorum},
		Cost:    suite.Servers,
		Scope:   suite.OwnServers,
		OptIn:   true,
		Run: func(t *suite.T) {
			const leader, lagging = 0, 1
			bed := testbed.Start(t, 1)
			bed.MakeLeader(leader)
			needProgressRequests(t, bed)
			fromStore := bed.APIServers[0].FromStore.(target.RelayGate)
			t = bed.Via(0)
			objects := t.ObjectsOf(suite.ConfigMaps(), 1)
			view := objects.Namespaced()
			watch := view.ListThenWatch()

			inject(t, bed.Lag(lagging))
			objects.Create().Delete()
			newest := objects.Create().RV
			watch.ExpectExact()

			fromStore.Hold()
			inject(t, bed.Failover(0, lagging))
			t.Wait(trial.PromptTimeout, func() bool { return fromStore.Queued() == 0 })
			connected := t.Wait(trial.PromptTimeout, func() bool { return fromStore.Queued() > 0 })
			fromStore.Open()
			// A LIST that is ahead of the cache has the API server ask the member for progress.
			ahead := wire.Collection{Client: t.Client.WithoutRetries(), Resource: objects.Resource}
			go func() { _, _ = ahead.List(t.Context(), wire.Query{RV: (newest + 1000).String(), NotOlderThan: true}) }()
			wentBack := t.Wait(lagLimit, func() bool {
				cached := view.TryList(wire.Query{RV: wire.AnyRV}, trial.WaitTimeout)
				return cached.Err == nil && cached.RV < newest
			})
			if wentBack {
				t.Logf(report.MomentError, "a LIST from the cache has gone back before %s", newest)
			} else if status := bed.Status(t.Context(), lagging); !connected || status == nil || history.RV(status.Header.GetRevision()) >= newest {
				t.Retryf("the member did not lag for as long as the API server was connected to it")
			}

			inject(t, bed.Failover(0, leader))
			bed.OpenGates()
			objects.ExpectLive(watch)
		},
	}
}

// needProgressRequests keeps a failover from passing where the member that lags is never asked for its revision.
func needProgressRequests(t *suite.T, bed *testbed.Testbed) {
	status, err := etcdcheck.Status(t.Context(), bed.Clients[0])
	t.Must(err, "asking etcd for its version")
	version, err := semver.NewVersion(status.Version)
	t.Must(err, "reading etcd's version")
	if etcdbugs.NoProgress().Affects(version) {
		t.Skipf("it needs progress requests, which the API server does not send to etcd %s: storage/future-revision tests that etcd", version)
	}
}

func inject(t *suite.T, fault testbed.Fault) {
	t.Logf(report.MomentFault, "%s", fault.Name)
	t.Must(fault.Inject(t.Context()), fault.Name)
}
