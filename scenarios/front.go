package scenarios

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
}

func newBypass(direct *rest.Config) (*bypass, error) {
	client, err := wire.NewClient(direct)
	if err != nil {
		return nil, fmt.Errorf("the way straight to the API server: %w", err)
	}
	return &bypass{client: client, clock: client.Clock()}, nil
}

// expectSameCluster goes by the UID of a namespace that every cluster has, if the user may read it both ways.
func (b *bypass) expectSameCluster(ctx context.Context, usual *wire.Client) error {
	if err := b.client.Reach(ctx); err != nil {
		return err
	}
	var one, other metav1.PartialObjectMetadata
	request := wire.Request{Path: namespacesAt(usual).Path("default")}
	if errors.Join(usual.Do(ctx, request, &one), b.client.Do(ctx, request, &other)) == nil && one.UID != other.UID {
		return errors.New("it leads to another cluster")
	}
	return nil
}

func (s Scenario) passesFront() bool { return !s.inStore && !s.ownServers && s.Suite() != clientSuite }

// straight is the session without its front.
func (s *Session) straight() *Session {
	other := *s
	other.target.Config, other.client, other.clock = s.target.Direct, s.bypass.client, s.bypass.clock
	other.inquiry = nil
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
		diagnosis.Explain(&result, diagnosis.OfFront(violation.HeldBack))
	case straight.Outcome == report.Fail:
		fix, _ := diagnosis.BelowFront(straight)
		result.Remedy = "first mend what fails without the front too: " + fix
	case straight.Outcome == report.Pass && s.target.Live != nil && s.survey(ctx).count() > 1 && (scenario.reach == oneConnection || s.survey(ctx).perRequest):
		note += "; that may be another of the API servers, so the fault may lie on either side"
	case straight.Outcome == report.Pass:
		// A fault below the front that shows only now and then may have spared that one try.
		if again := s.runOnce(ctx, scenario); again.Outcome == report.Fail {
			diagnosis.Explain(&result, diagnosis.OfFront(result.Violation))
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

// frontBuffers tells whether what a watch of a built-in type has to send at once comes only with the watch's end.
// No API server does that. Scenarios meet it as many different violations.
func (s *Session) frontBuffers(ctx context.Context) bool {
	s.learnt.buffering.Lock()
	defer s.learnt.buffering.Unlock()
	if s.learnt.buffers.Load() {
		return true
	}
	trial.Run(ctx, s.clock, func(t *trial.T) {
		query := wire.Query{RV: wire.AnyRV, Fields: "metadata.name=default", Timeout: 2 * trial.Soon}
		collection, due := namespacesAt(s.client), func(r wire.Recording) bool { return len(r.Events) > 0 }
		if _, err := collection.First(ctx, wire.Query{RV: query.RV, Fields: query.Fields}); wire.Code(err) == http.StatusForbidden {
			// There may be no object that this user can watch, but the headers are due as well.
			collection, query.Fields = s.bareStage(t).quietTypes(1)[0], absent
			due = func(r wire.Recording) bool { return r.Status == http.StatusOK }
		}
		watch := t.Tap(collection, query, wire.Once)
		if !watch.Await(trial.Soon, due) && watch.Await(query.Timeout+trial.Patience, due) {
			s.learnt.buffers.Store(time.Since(watch.Recording().Held) >= query.Timeout)
		}
	})
	return s.learnt.buffers.Load()
}
