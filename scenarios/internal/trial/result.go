package trial

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// resultKind is how an attempt ended. Among concurrent probes, the highest counts.
type resultKind int

const (
	passed       resultKind = iota
	skipped                 // the target lacks something
	outage                  // the server was down meanwhile
	inconclusive            // the scenario's preconditions did not hold
	transient               // what a network does now and then: a failure only if no attempt gets past it
	suspect                 // what a healthy server does now and then: a failure only if it keeps happening
	errored                 // the scenario itself could not go on
	failed                  // a failure, unless an outage or a starved machine explains it
	proven                  // a failure that nothing explains
)

func (k resultKind) retriable() bool { return outage <= k && k <= suspect }

// attemptResult is what a scenario panics with to end its attempt.
type attemptResult struct {
	report.Result
	kind resultKind
	// sent is when the failed request was sent.
	sent time.Time
	// loadCanCause is set if a starved machine could be the cause.
	loadCanCause bool
	// events is how many the failed request had delivered.
	events int
	// expired is set for a 410, which shares its violations with a gateway's errors.
	expired bool
}

func newResult(kind resultKind, outcome report.Outcome, format string, args ...any) attemptResult {
	return attemptResult{kind: kind, Result: report.Result{Outcome: outcome, Message: fmt.Sprintf(format, args...)}}
}

func errorResult(format string, args ...any) attemptResult {
	return newResult(errored, report.Error, format, args...)
}

// catch runs a part of a scenario, and returns how it ended.
func catch(run func()) (result attemptResult) {
	result.Outcome = report.Pass
	err := panics.Catch(func() error {
		defer func() {
			switch thrown := recover().(type) {
			case nil:
			case attemptResult:
				result = thrown
			default:
				panic(thrown)
			}
		}()
		run()
		return nil
	})
	if err != nil {
		return errorResult("%v", err)
	}
	return result
}

// worst is the first of the results of the highest kind.
func worst(results ...attemptResult) attemptResult {
	return slices.MaxFunc(results, func(a, b attemptResult) int { return int(a.kind - b.kind) })
}

// Concurrently runs probes side by side, so that they share their waits. Of equal results, the first probe's counts.
func (t *T) Concurrently(probes ...func()) {
	results := make([]attemptResult, len(probes))
	var running sync.WaitGroup
	for i, probe := range probes {
		running.Go(func() { results[i] = catch(probe) })
	}
	running.Wait()
	// What one probe found stands even if another's failure is explained away.
	for _, result := range results {
		if result.kind >= failed {
			t.Finally(func() { panic(result) })
		}
	}
	if result := worst(results...); result.kind != passed {
		panic(result)
	}
}

// Adopt takes the notes of a part that has had attempts of its own, and unless that passed, ends the scenario as it ended.
func (t *T) Adopt(result report.Result) {
	for _, note := range result.Notes {
		// Run adds that one, for the retries of the whole scenario.
		if !strings.HasPrefix(note, retriedNote) {
			t.Notef("%s", note)
		}
	}
	if kind, ends := map[report.Outcome]resultKind{report.Skip: skipped, report.Error: errored, report.Fail: proven}[result.Outcome]; ends {
		result.Retries = slices.Clone(result.Retries)
		panic(attemptResult{Result: result, kind: kind})
	}
}

// Skipf ends a scenario that the target cannot serve.
func (t *T) Skipf(format string, args ...any) {
	panic(newResult(skipped, report.Skip, format, args...))
}

// Inapplicablef ends a scenario that has no meaning on the target. Unlike Skipf, it leaves nothing untested.
func (t *T) Inapplicablef(format string, args ...any) {
	result := newResult(skipped, report.Skip, format, args...)
	result.Inapplicable = true
	panic(result)
}

// Retryf ends an attempt whose preconditions did not hold.
func (t *T) Retryf(format string, args ...any) { panic(newResult(inconclusive, "", format, args...)) }

// retryTransientf ends an attempt that a transient network error has spoilt.
func (t *T) retryTransientf(format string, args ...any) {
	panic(newResult(transient, "", format, args...))
}

// Errorf ends a scenario that can reach no verdict.
func (t *T) Errorf(format string, args ...any) { panic(errorResult(format, args...)) }

// Must ends the attempt if a step that is not under test went wrong. A missing permission is a skip.
func (t *T) Must(err error, doing string) {
	switch {
	case err == nil:
	case wire.Code(err) == http.StatusForbidden, errors.Is(err, wire.ErrOpaqueRV):
		t.Skipf("%s: %v", doing, err)
	case errors.Is(err, errResponseLost):
		t.retryTransientf("%s: %v", doing, err)
	case wire.IsTransient(err), errors.Is(err, clock.ErrUnanswered):
		t.Retryf("%s: %v", doing, err)
	default:
		t.Errorf("%s: %v", doing, err)
	}
}

// Failf ends the scenario with a violation.
func (t *T) Failf(seen Exchange, code report.Violation, format string, args ...any) {
	panic(t.failure(seen, history.Finding{Violation: code, Message: fmt.Sprintf(format, args...)}))
}

// FailIfRepeatedf ends an attempt with what a healthy server shows now and then. It is a failure if it keeps happening.
func (t *T) FailIfRepeatedf(seen Exchange, code report.Violation, format string, args ...any) {
	t.failAs(suspect, seen, code, fmt.Sprintf(format, args...), nil)
}

// Check fails if a checker found something.
func (t *T) Check(seen Exchange, finding *history.Finding) {
	if finding != nil {
		panic(t.failure(seen, *finding))
	}
}

// FailWithEvidence is Check for a finding that rests on more than one request, and so brings its own evidence.
func (t *T) FailWithEvidence(finding history.Finding, evidence report.Evidence, since time.Time) {
	result := t.failure(Exchange{Sent: since}, finding)
	result.Evidence = &evidence
	panic(result)
}

func (t *T) failAs(kind resultKind, seen Exchange, code report.Violation, message string, err error) {
	result := t.failure(seen, history.Finding{Violation: code, Message: message})
	result.kind, result.expired = kind, wire.Code(err) == http.StatusGone
	panic(result)
}

func (t *T) failure(seen Exchange, finding history.Finding) attemptResult {
	t.locked(func() { seen.Timeline = slices.Concat(seen.Timeline, t.timeline) })
	result := newResult(proven, report.Fail, "%s", finding.Message)
	result.Violation, result.Evidence = finding.Violation, seen.evidence(finding.At)
	result.sent, result.events = seen.Sent, len(seen.Events)
	if violation.LoadCanCause(finding.Violation) {
		result.kind, result.loadCanCause = failed, true
	}
	return result
}
