package scenarios

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// bypass is a session's way past the target's front.
type bypass struct {
	client *wire.Client
	clock  *control.Clock
	// frontBuffers is set once that has been seen.
	frontBuffers atomic.Bool
}

func newBypass(direct *rest.Config) (*bypass, error) {
	client, err := wire.NewClient(direct)
	if err != nil {
		return nil, fmt.Errorf("the way straight to the API server: %w", err)
	}
	return &bypass{client: client, clock: client.Clock()}, nil
}

func (s Scenario) passesFront() bool { return !s.inStore && !s.ownServers && s.Suite() != clientSuite }

// straight is the session without its front.
func (s *Session) straight() *Session {
	other := *s
	other.target.Config, other.client, other.clock = s.target.Direct, s.bypass.client, s.bypass.clock
	return &other
}

// placeFault tries straight at the API server what went wrong through the front, to say whose fault it is.
// The outcome, the violation and the evidence stay those that the front's clients meet.
func (s *Session) placeFault(ctx context.Context, scenario Scenario, result report.Result) report.Result {
	start := time.Now()
	straight := s.straight().runOnce(ctx, scenario)
	note := "straight at the API server, it " + tell(straight)
	switch {
	case result.Outcome != report.Fail:
	case straight.Outcome == report.Fail && straight.Violation == result.Violation:
		result.CauseID, result.Cause = straight.CauseID, straight.Cause
		result.Remedy, result.Part = diagnosis.BelowFront(straight)
		note = "straight at the API server, it fails in the same way, so the front is not at fault"
	case s.frontBuffers(ctx):
		explain(&result, diagnosis.OfFront(violation.HeldBack))
	case straight.Outcome == report.Fail:
		fix, _ := diagnosis.BelowFront(straight)
		result.Remedy = "first mend what fails without the front too: " + fix
	case straight.Outcome == report.Pass:
		// A fault below the front that shows only now and then may have spared that one try.
		if again := s.runOnce(ctx, scenario); again.Outcome == report.Fail {
			explain(&result, diagnosis.OfFront(result.Violation))
		} else {
			note += "; the failure did not come again through the front, so it may lie on either side"
		}
	}
	result.Notes = append(result.Notes, note)
	result.DurationMS += time.Since(start).Milliseconds()
	return result
}

func tell(result report.Result) string {
	switch result.Outcome {
	case report.Pass:
		return "passes"
	case report.Fail:
		return fmt.Sprintf("fails with %s: %s", result.Violation, result.Message)
	default:
		return "gives no verdict: " + result.Message
	}
}

// frontBuffers tells whether a watch's first event comes only with the watch's end. Scenarios meet that as many
// different violations.
func (s *Session) frontBuffers(ctx context.Context) bool {
	if !s.bypass.frontBuffers.Load() {
		trial.Run(ctx, s.clock, func(t *trial.T) {
			query := wire.Query{RV: wire.AnyRV, Fields: "metadata.name=default", Timeout: 2 * trial.Soon}
			watch := t.Tap(namespacesAt(s.client), query, wire.Once)
			hasEvent := func(r wire.Recording) bool { return len(r.Events) > 0 }
			if !watch.Await(trial.Soon, hasEvent) && watch.Await(query.Timeout+trial.Patience, hasEvent) {
				r := watch.Recording()
				s.bypass.frontBuffers.Store(r.Events[0].At.Sub(r.Held) >= query.Timeout)
			}
		})
	}
	return s.bypass.frontBuffers.Load()
}
