// Package wildcard tests LIST and WATCH across all namespaces, logical clusters and API servers.
package wildcard

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		mostRecent(),
		listThenWatch(),
		informerConverges(),
		laggingReplica(),
	}
}

func mostRecent() suite.Scenario {
	return suite.Scenario{
		ID:      "wildcard/most-recent",
		Promise: "A bare watch across all namespaces, and on kcp across all logical clusters, starts and delivers.",
		Needs:   []suite.Capability{suite.Write},
		Cost:    suite.Waits,
		Run: func(t *suite.T) {
			eachWildcard(t, t.QuietObjects, func(objects *trial.Objects) {
				for _, place := range objects.Locations {
					objects.CreateIn(place, "namesake")
				}
				t.ExpectBareWatch(objects, objects.AllNamespaces())
			})
		},
	}
}

func listThenWatch() suite.Scenario {
	return suite.Scenario{
		ID:      "wildcard/list-then-watch",
		Promise: "A wildcard LIST, then a watch from its resourceVersion, is exact under churn, with equal names in many places.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			eachWildcard(t, t.Objects, func(objects *trial.Objects) {
				suite.ExpectExactUnderChurn(objects, objects.AllNamespaces(), trial.Load{AllLocations: true})
			})
		},
	}
}

func informerConverges() suite.Scenario {
	// A healthy server may close a watch early or expire it, and the informer then lists again.
	const rounds, mostRelists = 4, 2
	return suite.Scenario{
		ID:      "wildcard/informer",
		Promise: "A wildcard informer converges with at most two relists.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			eachWildcard(t, t.Objects, func(objects *trial.Objects) {
				objects.Seed()
				informer := objects.AllNamespaces().Inform(wire.AllowStreaming)
				// An informer that is current only by relisting needs one more for each round.
				for range rounds {
					churn := objects.Churn(trial.Load{AllLocations: true})
					churn.Await(suite.Burst)
					churn.Stop()
					informer.ExpectCurrent(2 * trial.InformerTimeout)
					informer.ExpectFewRelists(mostRelists)
				}
				t.Notef("the informer relisted %d times", informer.Relists())
			})
		},
	}
}

// eachWildcard probes each view across logical clusters, or where there are none, across namespaces.
func eachWildcard(t *suite.T, acrossNamespaces func() *trial.Objects, probe func(*trial.Objects)) {
	if t.Target.LogicalClusters == nil {
		probe(acrossNamespaces())
		return
	}
	wildcards, err := t.Target.LogicalClusters.Wildcards(t.Context())
	t.Must(err, "setting up the logical clusters")
	if len(wildcards) == 0 {
		t.Skipf("the target gave no view across its logical clusters")
	}
	for _, wildcard := range wildcards {
		var places []trial.Location
		for _, cluster := range slices.Sorted(maps.Keys(wildcard.Clusters)) {
			place := trial.Location{Client: t.Connect(wildcard.Clusters[cluster]), Cluster: cluster}
			if !wildcard.Subject.ClusterScoped {
				place.Namespace = metav1.NamespaceDefault
			}
			places = append(places, place)
		}
		probe(t.ObjectsIn(suite.TypeOf(wildcard.Subject), t.Connect(wildcard.Config), places))
		t.Notef("held for %s across %d logical clusters", wildcard.Subject.Resource.GroupResource(), len(places))
	}
}
