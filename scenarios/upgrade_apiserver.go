package scenarios

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// APIServerUpgrades rehearses an upgrade of the API server. It does so on a copy of the target.
type APIServerUpgrades interface {
	// StartPair starts an empty control plane with the target's settings and two API servers.
	StartPair(ctx context.Context) (Pair, error)
}

// Pair is two API servers on one store, behind a balancer.
type Pair interface {
	// Target goes through the balancer.
	Target() Target
	// Replicas go straight to each server.
	Replicas() [2]*rest.Config
	// UpgradeReplica replaces a server, counted from 0, by the new version, and returns once that is ready.
	UpgradeReplica(ctx context.Context, n int) error
	Stop()
}

func needNewerAPIServer() need {
	return need{
		met:          func(t Target) bool { return t.APIServerUpgrades != nil },
		lacking:      "there is no Kubernetes version to upgrade to: set upgrade.kubernetes in the matrix file",
		inapplicable: true,
	}
}

func apiServerUpgrade() Scenario {
	return Scenario{
		ID:         "upgrade/apiserver",
		Promise:    "Through an upgrade of two API servers, one at a time, open watches and informers stay exact, and at every step each server serves new ones.",
		Slow:       true,
		Disruptive: true,
		ownServers: true,
		needs:      []need{needNewerAPIServer()},
		exercises:  []report.Setting{"upgrade.kubernetes"},
		run: func(s *stage) {
			pair, err := s.target.APIServerUpgrades.StartPair(s.Context())
			s.Must(err, "starting two API servers to rehearse on")
			r := s.openClients(pair.Target(), pair.Stop)
			// The two versions may differ in how they answer a streaming list, so neither speaks for the cell.
			defer s.RecordWatchList("")
			replicas := pair.Replicas()
			var versions [2]string
			judge := func() {
				for n, replica := range replicas {
					versions[n] = r.versionOf(replica)
					r.asking = fmt.Sprintf("API server %d (%s)", n+1, versions[n])
					r.expectServesBeside(r.connect(replica), r.connect(replicas[1-n]))
				}
				r.asking = "the balancer"
			}

			judge()
			from := versions[0]
			writes := r.takeSteps(len(replicas), "upgrading API server", pair.UpgradeReplica, judge)
			if versions[0] == from || versions[1] == from {
				s.Skipf("an API server runs %s both before and after, so it was not upgraded: set upgrade.kubernetes to another version", from)
			}
			s.Notef("2 API servers went from %s to %s under %d acknowledged writes", from, versions[0], writes)
		},
	}
}

func (r *rehearsing) versionOf(replica *rest.Config) string {
	seen, err := Observe(r.Context(), Target{Config: replica})
	r.Must(err, "reading an API server's version")
	return seen.Kubernetes.Observed
}

// expectServesBeside opens each sort of watch on a server, for objects that its peer has written and listed.
func (r *rehearsing) expectServesBeside(server, peer *wire.Client) {
	objects := r.objectsIn(configMaps(), server, []trial.Place{{Client: peer, Namespace: r.namespace(1)}})
	objects.Seed()
	view := objects.Here()
	// A write to another type leaves the cache of this one behind the store.
	r.objects.Create()
	objects.ExpectLive(
		view.Watch(wire.Query{Bookmarks: true}).ExpectState(),
		view.Stream(wire.Query{}),
		view.WatchFrom(view.Via(peer).List(wire.Query{}), wire.Query{}, wire.Resume),
	)
	r.view.Via(server).List(wire.Query{})
}
