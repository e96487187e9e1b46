package scenarios

import (
	"context"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// Resources lists every version of every type that can be listed and watched. It waits for a server that is starting.
func (s *Session) Resources(ctx context.Context) ([]Resource, error) { return s.env.Resources(ctx) }

// Only has a Schedule read and write these resources, and no others. Call it before any scenario runs.
func (s *Session) Only(resources []Resource) { s.env.Known.Chosen = resources }

// runOnResources runs a scenario on each resource that it is meant for.
func (s *Session) runOnResources(ctx context.Context, env suite.Env, scenario Scenario) ([]report.Result, error) {
	chosen := env.Known.Chosen
	if scenario.Requires(suite.Write) && env.Target.Live != nil {
		s.announceWrites()
	}
	switch {
	case scenario.Scope == suite.EachResource && len(chosen) > 0:
		return s.sweep(ctx, env, scenario, chosen), nil
	case scenario.Scope == suite.EachResource && env.Target.Live != nil:
		return s.sweepAll(ctx, env, scenario)
	case len(chosen) == 0 || !scenario.Requires(suite.Write):
		return []report.Result{s.run(ctx, env, scenario)}, nil
	}
	return s.writeEach(ctx, env, scenario, chosen), nil
}

// writeEach runs a scenario that writes on one resource after another.
func (s *Session) writeEach(ctx context.Context, env suite.Env, scenario Scenario, resources []Resource) (results []report.Result) {
	for _, resource := range resources {
		result := s.run(ctx, env.With(resource.Subject), scenario)
		// A result with no resource is the same whatever the subject.
		if results = append(results, result); result.Resource == "" || ctx.Err() != nil {
			break
		}
	}
	return results
}

// sweepAll looks again at the end, as a server that hides whether it is ready may have been starting.
func (s *Session) sweepAll(ctx context.Context, env suite.Env, scenario Scenario) ([]report.Result, error) {
	all, err := env.Resources(ctx)
	if err != nil {
		return nil, err
	}
	results := s.sweep(ctx, env, scenario, s.wantedVersions(all))
	if err := env.Client.AwaitReady(ctx); err != nil {
		return results, fmt.Errorf("some resources may be missing: %w", err)
	}
	now, err := env.Discover(ctx)
	late := slices.DeleteFunc(s.wantedVersions(now), func(r Resource) bool {
		return slices.ContainsFunc(all, func(known Resource) bool {
			return known.Resource == r.Resource || r.Unavailable != nil && known.APIService() == r.APIService()
		})
	})
	if len(late) > 0 {
		results = append(results, s.sweep(ctx, env, scenario, late)...)
	}
	return results, err
}

func (s *Session) wantedVersions(all []Resource) []Resource {
	if s.env.Target.Live.AllVersions {
		return slices.Clone(all)
	}
	return apiserver.Preferred(all)
}

// sweep runs a scenario that only reads on several resources at a time.
func (s *Session) sweep(ctx context.Context, env suite.Env, scenario Scenario, resources []Resource) []report.Result {
	if live := env.Target.Live; live != nil {
		s.logf("reading %d resources of %s", len(resources), live.Name)
	}
	// One set of facts serves the diagnoses of all.
	shared := env.Facts(ctx, env)
	env.Facts = func(context.Context, suite.Env) diagnosis.Facts { return shared }
	results := make([]report.Result, len(resources))
	env.ForEach(resources, func(i int, resource Resource) {
		scenario := scenario
		if resource.Unavailable != nil {
			scenario.Run = func(t *suite.T) { t.Errorf("the API group is unavailable: %v", resource.Unavailable) }
		}
		results[i] = s.run(ctx, env.With(resource.Subject), scenario)
		results[i].Resource, results[i].APIService = resource.Name, resource.APIService()
	})
	return results
}
