package scenarios

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func wildcardMostRecent() Scenario {
	return Scenario{
		ID:      "wildcard/most-recent",
		Promise: "A bare watch across all namespaces, and on kcp across all logical clusters, starts and delivers.",
		waits:   true,
		run: func(s *stage) {
			s.eachWildcard(s.quietObjects, func(objects *trial.Objects) {
				for _, place := range objects.Places {
					objects.CreateIn(place, "namesake")
				}
				s.expectBareWatch(objects, objects.Everywhere())
			})
		},
	}
}

func wildcardListThenWatch() Scenario {
	return Scenario{
		ID:      "wildcard/list-then-watch",
		Promise: "A wildcard LIST, then a watch from its resourceVersion, is exact under churn, with equal names in many places.",
		run: func(s *stage) {
			s.eachWildcard(s.objects, func(objects *trial.Objects) {
				expectExactUnderChurn(objects, objects.Everywhere(), trial.Load{Everywhere: true})
			})
		},
	}
}

func wildcardInformer() Scenario {
	// A healthy server may close a watch early or expire it, and the informer then lists again.
	const rounds, mostRelists = 4, 2
	return Scenario{
		ID:      "wildcard/informer",
		Promise: "A wildcard informer converges with a bounded number of relists.",
		run: func(s *stage) {
			s.eachWildcard(s.objects, func(objects *trial.Objects) {
				objects.Seed()
				informer := objects.Everywhere().Inform(wire.AsServed)
				// An informer that is current only by relisting needs one more for each round.
				for range rounds {
					churn := objects.Churn(trial.Load{Everywhere: true})
					churn.Await(burst)
					churn.Stop()
					informer.ExpectCurrent(2 * trial.InformerPatience)
					informer.ExpectFewRelists(mostRelists)
				}
				s.Notef("the informer relisted %d times", informer.Relists())
			})
		},
	}
}

// eachWildcard probes each way to read across logical clusters, or where there are none, across namespaces.
func (s *stage) eachWildcard(acrossNamespaces func() *trial.Objects, probe func(*trial.Objects)) {
	if s.target.LogicalClusters == nil {
		probe(acrossNamespaces())
		return
	}
	wildcards, err := s.target.LogicalClusters.Wildcards(s.Context())
	s.Must(err, "setting up the logical clusters")
	if len(wildcards) == 0 {
		s.Skipf("the target gave no way to read across its logical clusters")
	}
	for _, wildcard := range wildcards {
		var places []trial.Place
		for _, cluster := range slices.Sorted(maps.Keys(wildcard.Clusters)) {
			place := trial.Place{Client: s.connect(wildcard.Clusters[cluster]), Cluster: cluster}
			if !wildcard.Subject.ClusterScoped {
				place.Namespace = metav1.NamespaceDefault
			}
			places = append(places, place)
		}
		probe(s.objectsIn(wildcard.Subject.trialType(), s.connect(wildcard.Config), places))
		s.Notef("held for %s across %d logical clusters", wildcard.Subject.Resource.GroupResource(), len(places))
	}
}
