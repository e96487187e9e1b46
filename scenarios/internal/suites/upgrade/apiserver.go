package upgrade

import (
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func apiServerUpgrade() suite.Scenario {
	return suite.Scenario{
		ID:        "upgrade/apiserver",
		Promise:   "Through an upgrade of two API servers, one at a time, open watches and informers stay exact, and at every step each server serves new ones.",
		Needs:     []suite.Capability{suite.Write, suite.NewerAPIServer},
		Cost:      suite.Servers,
		Scope:     suite.OwnServers,
		OptIn:     true,
		Exercises: []report.Setting{"upgrade.kubernetes"},
		Run: func(t *suite.T) {
			pair, err := t.Target.APIServerUpgrades.StartPair(t.Context())
			t.Must(err, "starting two API servers to upgrade")
			u := openClients(t, pair.Target(), pair.Stop)
			// The two versions may differ in how they answer a streaming list, so neither speaks for the cell.
			defer t.RecordWatchList("")
			replicas := pair.Replicas()
			var versions [2]string
			judge := func() {
				for n, replica := range replicas {
					versions[n] = u.versionOf(replica)
					u.asking = fmt.Sprintf("API server %d (%s)", n+1, versions[n])
					u.expectServesBeside(u.Connect(replica), u.Connect(replicas[1-n]))
				}
				u.asking = "the load balancer"
			}

			judge()
			from := versions[0]
			writes := u.takeSteps(len(replicas), "upgrading API server", pair.UpgradeReplica, judge)
			if versions[0] == from || versions[1] == from {
				t.Skipf("an API server runs %s both before and after, so it was not upgraded: set upgrade.kubernetes to another version", from)
			}
			t.Notef("2 API servers went from %s to %s under %d acknowledged writes", from, versions[0], writes)
		},
	}
}

func (u *upgradeTest) versionOf(replica *rest.Config) string {
	seen, err := apiserver.Observe(u.Context(), u.Connect(replica))
	u.Must(err, "reading an API server's version")
	return seen.Kubernetes.Observed
}

// expectServesBeside opens each sort of watch on a server, for objects that its peer has written and listed.
func (u *upgradeTest) expectServesBeside(server, peer *wire.Client) {
	objects := u.ObjectsIn(suite.ConfigMaps(), server, []trial.Location{{Client: peer, Namespace: u.Namespace(1)}})
	objects.Seed()
	view := objects.Namespaced()
	// A write to another type leaves the cache of this one behind the store.
	u.objects.Create()
	objects.ExpectLive(
		view.Watch(wire.Query{Bookmarks: true}).ExpectState(),
		view.Stream(wire.Query{}),
		view.WatchFrom(view.Via(peer).List(wire.Query{}), wire.Query{}, wire.Resume),
	)
	u.view.Via(server).List(wire.Query{})
}
