package trial

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// maxAttempts bounds the attempts that end inconclusive or suspect.
	maxAttempts = 4
	// suspectRepeats is in how many attempts a server must show the same suspect behaviour to fail.
	suspectRepeats = 3
	// maxTransientAttempts bounds the further attempts that outages and broken connections may cost.
	maxTransientAttempts = 8

	retriedNote = "the last request that was retried had ended in "
)

// Run gives the verdict on a scenario, and is the one retry policy for scenarios. A failure is final: only an
// attempt that reached no verdict is repeated.
func Run(ctx context.Context, clk *clock.Clock, scenario func(*T)) report.Result {
	start := time.Now()
	ctx, trace := wire.WithTrace(ctx)
	var retried attempts
	last := runAttempt(ctx, clk, scenario, retried)
	for last.kind.retriable() && !append(retried, last).exhausted() {
		retried = append(retried, last)
		last = runAttempt(ctx, clk, scenario, retried)
	}
	result := last.Result
	if last.kind.retriable() {
		result = report.Result{
			Outcome: report.Error, Evidence: last.Evidence, Notes: last.Notes, Seed: last.Seed,
			Message: fmt.Sprintf("no verdict in %d attempts; in the last, %s", len(retried)+1, last.Message),
		}
	}
	for _, attempt := range retried {
		result.Retries = append(result.Retries, attempt.Message)
	}
	stats := trace.Stats()
	if result.Resent = stats.Retries; stats.Retries > 0 {
		result.Notes = append(result.Notes, fmt.Sprint(retriedNote, stats.LastRetried))
	}
	result.Expected = result.Outcome == report.Pass || result.Outcome == report.Skip
	result.DurationMS = time.Since(start).Milliseconds()
	return result
}

func runAttempt(ctx context.Context, clk *clock.Clock, scenario func(*T), earlier attempts) attemptResult {
	scenarioCtx, stop := context.WithCancel(ctx)
	defer stop()
	t := &T{ctx: scenarioCtx, clock: clk}
	start := time.Now()
	result := t.confirm(earlier.escalate(catch(func() { scenario(t) })), start)
	for _, check := range t.finalChecks {
		if result.kind >= failed {
			break
		}
		// A check may also find that a watch was closed or has expired, which is for the scenario to judge.
		if found := catch(check); found.kind >= failed {
			result = worst(result, t.confirm(found, start))
		}
	}
	if result.kind != proven && t.health != nil && ctx.Err() == nil {
		if err := t.health(); err != nil {
			result = errorResult("%v", err)
		}
	}
	if result.kind >= failed && t.diagnose != nil {
		if err := panics.Catch(func() error { t.diagnose(ctx, &result.Result); return nil }); err != nil {
			t.Notef("no cause was found: %v", err)
		}
	}
	stop()
	if err := t.cleanUp(ctx); err != nil && result.kind == passed {
		result = errorResult("cleaning up: %v", err)
	}
	if ctx.Err() != nil && result.kind != proven {
		result = errorResult("stopped: %v", context.Cause(ctx))
	}
	result.Notes, result.WatchList, result.StreamError, result.Seed = t.notes, t.watchList, t.streamError, t.seed
	return result
}

// confirm keeps an outage or a starved machine from reading as a failure, a missing permission or an error.
// It returns once the server is back.
func (t *T) confirm(result attemptResult, start time.Time) attemptResult {
	if result.kind == passed || result.kind == proven || result.kind == skipped && !t.clock.DownSince(start) {
		return result
	}
	switch err := t.clock.AwaitServer(t.ctx); {
	case err != nil && result.kind == errored:
	case err != nil:
		return errorResult("%s; but the server does not answer other requests either: %v", result.Message, err)
	case t.clock.DownSince(start):
		result.kind = outage
		result.Message += "; but the server was down or not ready meanwhile"
	case result.kind == failed && result.loadCanCause && t.clock.StarvedSince(result.sent):
		result.kind = inconclusive
		result.Message += "; but other requests were slow too, so the machine may be starved"
	}
	return result
}

// attempts are the results of a scenario's attempts so far.
type attempts []attemptResult

func (a attempts) of(kinds ...resultKind) attempts {
	return slices.DeleteFunc(slices.Clone(a), func(r attemptResult) bool { return !slices.Contains(kinds, r.kind) })
}

func (a attempts) exhausted() bool {
	return len(a.of(inconclusive, suspect)) >= maxAttempts || len(a.of(outage, transient)) >= maxTransientAttempts
}

// escalate makes a failure of a symptom that has come too often. Different symptoms do not add up.
func (a attempts) escalate(next attemptResult) attemptResult {
	times := 1
	for _, earlier := range a.of(next.kind) {
		if sameSymptom(earlier, next) {
			times++
		}
	}
	tooOften := next.kind == suspect && times == suspectRepeats || next.kind == transient && times == maxTransientAttempts
	if tooOften && next.Outcome == report.Fail {
		next.kind = failed
		next.Message += fmt.Sprintf(", in each of %d attempts", times)
	}
	return next
}

// sameSymptom compares two results of one kind. A network cuts a watch at any point, however often, so two cuts
// are the same only after the same number of events.
func sameSymptom(a, b attemptResult) bool {
	if a.kind == transient {
		return a.Violation == b.Violation && a.events == b.events
	}
	return a.Violation == b.Violation && a.expired == b.expired && requestForm(a.Evidence) == requestForm(b.Evidence)
}

// requestForm leaves out the parameters' values, which differ from one attempt to the next.
func requestForm(evidence *report.Evidence) string {
	if evidence == nil {
		return ""
	}
	return regexp.MustCompile(`=[^&\s]*`).ReplaceAllString(evidence.Request, "")
}
