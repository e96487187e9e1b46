package scenarios

import (
	"context"
	"errors"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/locate"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/sweep"
)

// Session runs scenarios on one target, one after another unless they are Background: some need their type to be quiet.
type Session struct {
	env     suite.Env
	locator locate.Locator
	// announced is set once a live cluster's Log has been told what will be created.
	announced bool
	forecast  *report.Forecast
}

// Open checks that the target answers. Nothing is written until a scenario needs it.
func Open(ctx context.Context, target Target) (*Session, error) {
	env, err := suite.Open(ctx, target, locate.Facts)
	if err != nil {
		return nil, err
	}
	return &Session{env: env}, nil
}

// Run runs one scenario. A failure comes with its evidence, its cause and its fix.
// The result names the resource if the scenario ran on the target's Subject.
func (s *Session) Run(ctx context.Context, scenario Scenario) report.Result {
	return s.run(ctx, s.env, scenario)
}

func (s *Session) run(ctx context.Context, env suite.Env, scenario Scenario) report.Result {
	if scenario.Requires(suite.Write) && sweep.Restored(ctx, env) {
		scenario.Run = func(t *suite.T) {
			t.Skipf("etcd was restored under the running API servers, whose caches miss new writes; fix that first")
		}
	}
	return s.locator.Run(ctx, env, scenario)
}

// RunAll runs the scenarios by a Schedule, sharing their waits where it can, and gives record each result. When ctx
// ends, it starts no more. The error is what keeps the results from being the whole answer.
func (s *Session) RunAll(ctx context.Context, list []Scenario, record func(report.Result)) (err error) {
	schedule := NewSchedule(s.Overlap(list))
	defer schedule.Stop()
	var all []report.Result
	for i, scenario := range schedule.Scenarios() {
		// The idle watch is held open meanwhile.
		if scenario.Cost == suite.Idles {
			s.makeForecast(ctx, all)
		}
		results, incomplete := schedule.Results(ctx, s, i)
		for _, result := range results {
			record(result)
		}
		all, err = append(all, results...), errors.Join(err, incomplete)
	}
	s.makeForecast(ctx, all)
	return errors.Join(err, s.wroteNothing(list, all))
}

// Overlap moves the scenarios that mostly wait for the servers' timers to the Background, each on a CRD of its own, so
// that they share their waits. It changes nothing on a live cluster, or where all must use the Subject.
func (s *Session) Overlap(list []Scenario) []Scenario {
	list = slices.Clone(list)
	for i, scenario := range list {
		if scenario.Cost == suite.Waits && s.env.Target.Live == nil && s.env.Target.Subject == nil {
			list[i].Background = true
		}
	}
	return list
}

// Close removes all that the session created. Give it a context that has not ended.
// It keeps trying for two minutes while the server is away.
func (s *Session) Close(ctx context.Context) error { return s.env.Fixtures.Remove(ctx) }

// Leftovers gives the arguments of each kubectl command that is needed to remove what Close has not.
func (s *Session) Leftovers() [][]string { return s.env.Fixtures.Leftovers() }
