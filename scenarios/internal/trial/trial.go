// Package trial is what a scenario works with: objects to write, watches to check, waits that allow for a
// starved machine, and the calls that end a scenario.
package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const cleanupLimit = time.Minute

// T is one attempt of a scenario. Like testing.T, its methods end the scenario where it cannot go on, so they
// are called from the scenario's goroutine or through Concurrently.
type T struct {
	ctx context.Context

	mu          sync.Mutex
	clock       *clock.Clock
	diagnose    func(context.Context, *report.Result)
	health      func() error
	notes       []string
	timeline    []wire.TimelineEntry
	watchList   report.WatchList
	streamError string
	seed        int64
	cleanups    []func(context.Context) error
	finalChecks []func()
}

func (t *T) cleanUp(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
	defer cancel()
	for _, cleanup := range slices.Backward(t.cleanups) {
		err = errors.Join(err, panics.Catch(func() error { return cleanup(ctx) }))
	}
	return err
}

// Context ends with the attempt, and with it every watch and informer.
func (t *T) Context() context.Context { return t.ctx }

// Cleanup runs after the attempt has been judged and diagnosed, last in first out.
func (t *T) Cleanup(cleanup func(context.Context) error) {
	t.locked(func() { t.cleanups = append(t.cleanups, cleanup) })
}

// Finally runs a check when the attempt ends with no failure, however that is: a skip, an error or a retry must not
// hide what was already seen. Only a failure of the check counts, and it must not wait.
func (t *T) Finally(check func()) { t.locked(func() { t.finalChecks = append(t.finalChecks, check) }) }

// UseClock measures waits against another server.
func (t *T) UseClock(clk *clock.Clock) { t.locked(func() { t.clock = clk }) }

// UseHealth sets what names a server of the scenario's own that has died. That is an error, unless a failure is proven.
func (t *T) UseHealth(health func() error) { t.locked(func() { t.health = health }) }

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

// Logf adds a step of the scenario to the timeline of any later failure.
func (t *T) Logf(kind report.MomentKind, format string, args ...any) {
	t.locked(func() {
		t.timeline = append(t.timeline, wire.TimelineEntry{At: time.Now(), Kind: kind, Text: fmt.Sprintf(format, args...)})
	})
}

// RecordWatchList records how the server answered a streaming list.
func (t *T) RecordWatchList(answer report.WatchList) { t.locked(func() { t.watchList = answer }) }

// RecordStreamError records the error on which an informer fell back to LIST.
func (t *T) RecordStreamError(err error) { t.locked(func() { t.streamError = err.Error() }) }

// RecordSeed records what a random scenario drew its choices from.
func (t *T) RecordSeed(seed int64) { t.locked(func() { t.seed = seed }) }

func (t *T) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}
