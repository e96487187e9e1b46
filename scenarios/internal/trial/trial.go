// Package trial is what a scenario works with: objects to write, watches to judge, waits that allow for a
// starved machine, and the ways in which a scenario ends.
package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// setUps bounds how often a scenario whose conditions did not hold is begun.
	setUps = 4
	// persistent is in how many set-ups a server must show what a healthy one shows now and then.
	persistent   = 3
	cleanupLimit = time.Minute
)

// T is one set-up of a scenario. Like testing.T, its methods end the scenario where it cannot go on, so they
// are called from the scenario's goroutine or through Together.
type T struct {
	ctx context.Context

	mu        sync.Mutex
	clock     *control.Clock
	diagnose  func(context.Context, *report.Result)
	notes     []string
	moments   []wire.Note
	watchList report.WatchList
	cleanups  []func(context.Context) error
}

// Run gives the verdict on a scenario. A failure is final. Only a set-up that could not tell is repeated.
func Run(ctx context.Context, clock *control.Clock, scenario func(*T)) report.Result {
	start := time.Now()
	var reasons []string
	suspicions := 0
	for {
		end := setUp(ctx, clock, scenario, suspicions == persistent-1)
		if end.kind == suspected {
			suspicions++
		}
		if end.kind == suspected || end.kind == unfit {
			if reasons = append(reasons, "set up again: "+end.Message); len(reasons) < setUps {
				continue
			}
			end.Result = report.Result{
				Outcome: report.Error, Evidence: end.Evidence,
				Message: fmt.Sprintf("no verdict in %d set-ups; in the last, %s", setUps, end.Message),
			}
			reasons = nil
		}
		end.Notes = append(end.Notes, reasons...)
		end.Expected = end.Outcome == report.Pass || end.Outcome == report.Skip
		end.DurationMS = time.Since(start).Milliseconds()
		return end.Result
	}
}

func setUp(ctx context.Context, clock *control.Clock, scenario func(*T), lastDoubt bool) ending {
	scenarioCtx, stop := context.WithCancel(ctx)
	defer stop()
	t := &T{ctx: scenarioCtx, clock: clock}
	end := catch(func() { scenario(t) })
	if end.kind == suspected && lastDoubt {
		end.kind = failed
		end.Message += fmt.Sprintf(", in each of %d tries", persistent)
	}
	if end.kind == failed {
		end = t.confirm(end)
	}
	if end.kind == failed && t.diagnose != nil {
		t.diagnose(ctx, &end.Result)
	}
	stop()
	if err := t.cleanUp(ctx); err != nil && end.kind == passed {
		end = errored("cleaning up: %v", err)
	}
	if ctx.Err() != nil {
		end = errored("stopped: %v", context.Cause(ctx))
	}
	end.Notes, end.WatchList = t.notes, t.watchList
	return end
}

// confirm keeps a dead server or a starved machine from reading as a broken promise.
func (t *T) confirm(end ending) ending {
	if err := t.clock.Ping(t.ctx); err != nil {
		return errored("%s; but the server does not answer other requests either: %v", end.Message, err)
	}
	if violation.LoadCanCause(end.Violation) && t.clock.StarvedSince(end.since) {
		end.kind = unfit
		end.Message += "; but control requests lagged too, so the machine may be starved"
	}
	return end
}

func (t *T) cleanUp(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
	defer cancel()
	for _, cleanup := range slices.Backward(t.cleanups) {
		err = errors.Join(err, cleanup(ctx))
	}
	return err
}

// Context ends with the set-up, and with it every watch and informer.
func (t *T) Context() context.Context { return t.ctx }

// Cleanup runs after the set-up has been judged and diagnosed, last in first out.
func (t *T) Cleanup(cleanup func(context.Context) error) {
	t.locked(func() { t.cleanups = append(t.cleanups, cleanup) })
}

// UseClock sends the control requests to another server.
func (t *T) UseClock(clock *control.Clock) { t.locked(func() { t.clock = clock }) }

// OnFailure sets what gives a failure its cause, while the scenario's servers still run.
func (t *T) OnFailure(diagnose func(context.Context, *report.Result)) {
	t.locked(func() { t.diagnose = diagnose })
}

// Notef records something measured or seen, once.
func (t *T) Notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	t.locked(func() {
		if !slices.Contains(t.notes, note) {
			t.notes = append(t.notes, note)
		}
	})
}

// Momentf adds a step of the scenario to the timeline of any later failure.
func (t *T) Momentf(kind report.MomentKind, format string, args ...any) {
	t.locked(func() {
		t.moments = append(t.moments, wire.Note{At: time.Now(), Kind: kind, Text: fmt.Sprintf(format, args...)})
	})
}

// RecordWatchList records how the server answered a streaming list.
func (t *T) RecordWatchList(answer report.WatchList) { t.locked(func() { t.watchList = answer }) }

func (t *T) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}
