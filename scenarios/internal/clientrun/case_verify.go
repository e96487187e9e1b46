package clientrun

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const (
	verifyLimit, verifyPause = 30 * time.Second, time.Second
	// baselineWait is for how long the other cases wait for the baseline. A command that waits for the controller's work
	// then holds up only the case that runs it.
	baselineWait = 3 * time.Second
	// After an outage, client-go may owe a pause of twice its length and then, for a 410, one of four times.
	pausePerOutage = 6
)

// verifyBaseline is the one run of --verify with no program. If that passes, it proves nothing later.
type verifyBaseline struct {
	started atomic.Bool
	// done is closed once err is set.
	done chan struct{}
	err  error
}

func (b *verifyBaseline) passed() bool {
	if !b.started.Load() {
		return false
	}
	<-b.done
	return b.err == nil
}

// RecordCoverage says in a result what the program's cache has been judged by, and which of its types were left out.
func (r *Runner) RecordCoverage(result *report.Result) {
	result.LeftOut = r.leftOut
	vacuous := r.baseline.passed()
	if vacuous {
		result.Notes = append(result.Notes, "--verify passes before the program has even started, so its passing shows nothing")
	}
	switch {
	case r.program.Verify != nil && !vacuous:
		result.Belief = report.BeliefVerified
	case slices.ContainsFunc(r.types, func(t *Type) bool { return t.printsEvents.Load() }):
		result.Belief = report.BeliefFromEvents
	default:
		result.Belief = report.BeliefNotJudged
		result.Notes = append(result.Notes, "only the wire was judged, not the program's cache: for that, have it print events, or give --verify")
	}
}

// openVerifyEndpoint gives the command one that shows what the instance sees, and has no fault.
func (c *Case) openVerifyEndpoint() {
	if c.runner.program.Verify == nil {
		return
	}
	endpoint, err := c.openEndpoint(c.Context(), c.runner.cluster.config, c.runner.program.TempDir, func(call *proxy.Call) {
		c.tenant.isolate(call)
		call.Forward(nil)
	})
	c.Must(err, "opening a proxy for --verify")
	c.verifyEnv = endpoint.env
}

// prepareVerify is for the main type, as the command need not expect strays of the others. The first case runs the baseline.
func (c *Case) prepareVerify() {
	program, baseline := c.runner.program, &c.runner.baseline
	if program.Verify == nil || c.tested != c.runner.types[0] {
		return
	}
	c.openVerifyEndpoint()
	if baseline.started.CompareAndSwap(false, true) {
		ctx, cancel := context.WithTimeout(c.Context(), verifyLimit)
		defer cancel()
		baseline.err = program.Verify(ctx, c.verifyEnv, io.Discard, io.Discard)
		close(baseline.done)
	}
	select {
	case <-baseline.done:
		if commandNotFound(baseline.err) {
			c.Errorf("a command of --verify was not found (exit status 127)")
		}
	case <-time.After(baselineWait):
	}
}

// expectVerifyToPass runs the command until it does.
func (c *Case) expectVerifyToPass() {
	verify := c.runner.program.Verify
	if c.verifyEnv == nil {
		return
	}
	var passed atomic.Bool
	var last atomic.Pointer[string]
	last.Store(new("has not ended"))
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	running.Go(func() {
		for pause := time.Duration(0); !passed.Load() && clock.Sleep(ctx, pause) == nil; pause = verifyPause {
			printed := newOutput(c.runner.outputLimiter)
			err := printed.capture(ctx, verify, c.verifyEnv)
			if passed.Store(err == nil); err != nil {
				last.Store(new("still ends with " + err.Error() + printed.quote()))
			}
		}
	})
	// The program's other watches may still be backing off.
	limit := min(max(verifyLimit, pausePerOutage*c.healed.Sub(c.injected)), recoveryLimit).Round(time.Second)
	switch {
	case c.await(limit, passed.Load):
	case c.injected.IsZero():
		c.Errorf("before any fault, and after %s, --verify %s", limit, *last.Load())
	default:
		c.check(&history.Finding{Violation: violation.WrongBelief, Message: "after " + limit.String() + ", --verify " + *last.Load()})
	}
}
