package scenarios

import (
	"context"
	"slices"
	"sync"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// Schedule orders scenarios, and overlaps those that may:
//
//   - A list is cut into rounds. One ends before a scenario comes again, and wherever Disruptive ones, or those of a
//     controller's writes, begin or end.
//   - A round has two phases. The scenarios that are only for a live cluster come first, as they need nothing to be written.
//   - Background scenarios start with their phase, and are waited for at its end. One that Idles spans the round.
//
// Nothing runs until Results is called, for each scenario in turn.
type Schedule struct {
	steps   []*step
	running sync.WaitGroup
}

type step struct {
	scenario Scenario
	// beside are the Background steps that start with this one, if they have not yet.
	beside []*step

	// The rest is set at the start. awaited is closed when the results are asked for, and done when they are there.
	cancel        context.CancelCauseFunc
	awaited, done chan struct{}
	results       []report.Result
	err           error
	// collected is set once the results have been given, so that a further call runs the scenario again.
	collected bool
}

// NewSchedule starts nothing.
func NewSchedule(list []Scenario) *Schedule {
	s := &Schedule{}
	mayOverlap := func(a, b Scenario) bool {
		return a.Disruptive() == b.Disruptive() && (a.Scope == suite.Controller) == (b.Scope == suite.Controller)
	}
	for len(list) > 0 {
		end := 1
		for end < len(list) && mayOverlap(list[0], list[end]) && !slices.Contains(ids(list[:end]), string(list[end].ID)) {
			end++
		}
		s.addRound(list[:end])
		list = list[end:]
	}
	return s
}

func (s *Schedule) addRound(round []Scenario) {
	steps := func(wanted func(Scenario) bool) (found []*step) {
		for _, scenario := range keep(round, wanted) {
			found = append(found, &step{scenario: scenario})
		}
		return found
	}
	idle := steps(func(s Scenario) bool { return s.Cost == suite.Idles })
	for _, live := range []bool{true, false} {
		inPhase := func(s Scenario) bool { return s.Requires(suite.Live) == live && s.Cost != suite.Idles }
		inTurn := steps(func(s Scenario) bool { return inPhase(s) && !s.Background })
		background := steps(func(s Scenario) bool { return inPhase(s) && s.Background })
		for _, step := range slices.Concat(inTurn, background) {
			step.beside = slices.Concat(idle, background)
			s.steps = append(s.steps, step)
		}
	}
	s.steps = append(s.steps, idle...)
}

// Scenarios are in the order in which their Results are to be asked for.
func (s *Schedule) Scenarios() (list []Scenario) {
	for _, step := range s.steps {
		list = append(list, step.scenario)
	}
	return list
}

// Results runs a scenario, or waits for it if it has started in the background. Asked again, it runs it again, alone.
// A live cluster may give a result for each resource. The end of ctx stops the scenarios beside it too, and one that
// has not started then gives none.
func (s *Schedule) Results(ctx context.Context, session *Session, index int) ([]report.Result, error) {
	return s.results(ctx, index, func(ctx context.Context, scenario Scenario, awaited <-chan struct{}) ([]report.Result, error) {
		env := session.env
		env.Awaited = awaited
		return session.runOnResources(ctx, env, scenario)
	})
}

type runFunc func(ctx context.Context, scenario Scenario, awaited <-chan struct{}) ([]report.Result, error)

func (s *Schedule) results(ctx context.Context, index int, run runFunc) ([]report.Result, error) {
	due := s.steps[index]
	if due.collected {
		due = &step{scenario: due.scenario}
	}
	together := append(slices.Clone(due.beside), due)
	if ctx.Err() == nil {
		for _, step := range together {
			s.start(ctx, step, run)
		}
	}
	if due.done == nil {
		return nil, nil
	}
	defer context.AfterFunc(ctx, func() { interrupt(together, context.Cause(ctx)) })()
	close(due.awaited)
	<-due.done
	due.collected = true
	return due.results, due.err
}

// start outlives ctx, which may be that of one Ginkgo spec.
func (s *Schedule) start(ctx context.Context, step *step, run runFunc) {
	if step.done != nil {
		return
	}
	ctx, step.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	step.awaited, step.done = make(chan struct{}), make(chan struct{})
	s.running.Go(func() {
		defer close(step.done)
		step.err = panics.Catch(func() (err error) {
			step.results, err = run(ctx, step.scenario, step.awaited)
			return err
		})
	})
}

// Stop ends the scenarios whose Results were never asked for.
func (s *Schedule) Stop() {
	interrupt(s.steps, nil)
	s.running.Wait()
}

func interrupt(steps []*step, cause error) {
	for _, step := range steps {
		if step.cancel != nil {
			step.cancel(cause)
		}
	}
}
