package scenarios

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/sweep"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// SweepID is the scenario of the results that Sweep gives.
const SweepID report.ScenarioID = "sweep/resource"

// SweepPromise is what Sweep demands of each resource.
const SweepPromise = "The resource streams a list or refuses cleanly, and its plain watches start, repeat nothing and expire aloud."

const (
	// sweepRate is in requests a second. It is what kubectl allows itself for discovery.
	sweepRate = 50
	// sweepWidth lets the resources that hang share their wait.
	sweepWidth = 24
)

// Sweep probes each resource without writing, and gives a result for each. Its cost does not grow with the
// number of objects. A user who may not list a resource in all namespaces is tried in the given one.
func (s *Session) Sweep(ctx context.Context, resources []Resource, namespace string) []report.Result {
	client := s.client.Paced(sweepRate)
	inquiry := newInquiry(ctx, s.client, s.target.Etcd)
	results := make([]report.Result, len(resources))
	var sweeping errgroup.Group
	sweeping.SetLimit(sweepWidth)
	for i, resource := range resources {
		sweeping.Go(func() error {
			version := resource.Resource.GroupVersion()
			result := trial.Run(ctx, s.clock, func(t *trial.T) {
				if resource.unavailable != nil {
					t.Errorf("the API group is unavailable: %v", resource.unavailable)
				}
				t.OnFailure(func(ctx context.Context, result *report.Result) {
					failure := diagnosis.Failure{Result: *result, Aggregated: isAggregated(ctx, client, version)}
					explain(result, diagnosis.Diagnose(failure, inquiry))
				})
				collection := wire.Collection{Client: client, Resource: resource.Resource, Kind: resource.Kind, ByCluster: client.AcrossClusters()}
				if resource.ClusterScoped {
					sweep.Probe(t, collection, "")
				} else {
					sweep.Probe(t, collection, namespace)
				}
			})
			result.Scenario, result.Resource, result.APIService = SweepID, resource.Name, apiServiceName(version)
			results[i] = result
			return nil
		})
	}
	_ = sweeping.Wait() // every outcome is a result
	return results
}
