package trial

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func answersAfter(delay time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return clock.Sleep(ctx, delay) }
}

func stalls(t *T, _ int) {
	seen := Exchange{Sent: time.Now()}
	if !t.Wait(WaitTimeout, func() bool { return false }) {
		t.Failf(seen, violation.Stalled, "nothing came")
	}
}

func losesAnEvent(t *T, _ int) { t.Failf(Exchange{}, violation.LostEvent, "lost") }

// refused waits first, so that the load shows.
func refused(code int) func(*T, int) {
	return func(t *T, _ int) {
		seen := Exchange{Sent: time.Now()}
		t.Wait(PromptTimeout, func() bool { return false })
		t.ExpectSuccess(seen, &wire.Status{Code: code}, time.Now())
	}
}

func cutAfter(t *T, events int) {
	t.failAs(transient, Exchange{Events: make([]history.Event, events)}, violation.KeepsClosing, "the connection broke", nil)
}

// until does something in the first attempts only.
func until(attempts int, do func(*T)) func(*T, int) {
	return func(t *T, attempt int) {
		if attempt <= attempts {
			do(t)
		}
	}
}

// whileOwnServerDies has a server that the scenario started die in the first attempt.
func whileOwnServerDies(scenario func(*T, int)) func(*T, int) {
	return func(t *T, attempt int) {
		if attempt == 1 {
			t.UseHealth(func() error { return errors.New("etcd-2 died") })
		}
		scenario(t, attempt)
	}
}

func TestVerdicts(t *testing.T) {
	quick, starved := answersAfter(time.Millisecond), answersAfter(time.Second)
	dead := func(context.Context) error { return errors.New("connection refused") }
	closes := func(t *T) { t.ExpectSuccess(Exchange{}, wire.ErrClosed, time.Now()) }
	misses := func(t *T) { t.Retryf("the moment passed") }
	for name, c := range map[string]struct {
		ping     func(context.Context) error
		scenario func(*T, int)
		want     report.Outcome
		attempts int
	}{
		"a stall on a responsive server fails":             {quick, stalls, report.Fail, 1},
		"a stall on a starved machine is unsure":           {starved, stalls, report.Error, maxAttempts},
		"a stall on a dead server is an error":             {dead, stalls, report.Error, 1},
		"a lost event fails whatever the load":             {starved, losesAnEvent, report.Fail, 1},
		"and though the server then dies":                  {dead, losesAnEvent, report.Fail, 1},
		"a death of an own server is no pass":              {quick, whileOwnServerDies(func(*T, int) {}), report.Error, 1},
		"nor is it retried":                                {quick, whileOwnServerDies(until(1, misses)), report.Error, 1},
		"it explains a stall":                              {quick, whileOwnServerDies(stalls), report.Error, 1},
		"but not a lost event":                             {quick, whileOwnServerDies(losesAnEvent), report.Fail, 1},
		"a 422 fails whatever the load":                    {starved, refused(http.StatusUnprocessableEntity), report.Fail, 1},
		"a 500 under load is unsure":                       {starved, refused(http.StatusInternalServerError), report.Error, maxAttempts},
		"a 503 that lasts fails":                           {quick, refused(http.StatusServiceUnavailable), report.Fail, suspectRepeats},
		"a wait that a spell of load spoilt is made again": {quick, until(1, func(t *T) { t.Must(clock.ErrUnanswered, "waiting") }), report.Pass, 2},
		"cuts at one point fail":                           {quick, func(t *T, _ int) { cutAfter(t, 3) }, report.Fail, maxTransientAttempts},
		"cuts at any point are unsure":                     {quick, cutAfter, report.Error, maxTransientAttempts},
		"a panic is an error":                              {quick, func(*T, int) { panic("bug") }, report.Error, 1},
		"so is one of a neighbour":                         {quick, func(t *T, _ int) { t.Concurrently(func() { panic("bug") }) }, report.Error, 1},
		"or of a request":                                  {quick, func(t *T, _ int) { t.Within(PromptTimeout, func(context.Context) { panic("bug") }) }, report.Error, 1},
		"a stall that load explains hides no lost event": {starved, func(t *T, n int) {
			t.Concurrently(func() { stalls(t, n) }, func() { losesAnEvent(t, n) })
		}, report.Fail, 1},
		"a missed moment is retried": {quick, until(1, misses), report.Pass, 2},
		"but is never a pass":        {quick, until(99, misses), report.Error, maxAttempts},
		"one early close is healthy": {quick, until(1, closes), report.Pass, 2},
		"closing every time fails":   {quick, until(99, closes), report.Fail, suspectRepeats},
		"three different symptoms do not add up": {quick, func(t *T, n int) {
			if doubts := []error{wire.ErrClosed, &wire.Status{Code: http.StatusBadGateway}, &wire.Status{Code: http.StatusGone}}; n <= len(doubts) {
				t.ExpectSuccess(Exchange{}, doubts[n-1], time.Now())
			}
		}, report.Pass, 4},
		"nor does one symptom about three requests": {quick, func(t *T, n int) {
			if forms := []string{"limit=1", "watch=true", "sendInitialEvents=true&watch=true"}; n <= len(forms) {
				t.ExpectSuccess(Exchange{Request: "GET /api/v1/pods?" + forms[n-1]}, &wire.Status{Code: http.StatusBadGateway}, time.Now())
			}
		}, report.Pass, 4},
		"but it does about one request at three resourceVersions": {quick, func(t *T, n int) {
			t.ExpectSuccess(Exchange{Request: fmt.Sprint("GET /api/v1/pods?resourceVersion=", n)}, wire.ErrClosed, time.Now())
		}, report.Fail, suspectRepeats},
		"forbidden is a skip": {quick, until(99, func(t *T) { t.Must(&wire.Status{Code: http.StatusForbidden}, "x") }), report.Skip, 1},
		"a skip hides no lost event": {quick, func(t *T, n int) {
			t.Finally(func() { losesAnEvent(t, n) })
			t.Skipf("no")
		}, report.Fail, 1},
		"a cleanup that fails is no pass": {quick, func(t *T, _ int) {
			t.Cleanup(func(context.Context) error { return errors.New("forbidden") })
		}, report.Error, 1},
		"a failure outranks its neighbours": {quick, func(t *T, n int) {
			t.Concurrently(func() { misses(t) }, func() { losesAnEvent(t, n) }, func() { t.Skipf("no") })
		}, report.Fail, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				begun, cleaned := 0, 0
				result := Run(t.Context(), clock.New(c.ping), func(t *T) {
					begun++
					t.Cleanup(func(context.Context) error { cleaned++; return nil })
					c.scenario(t, begun)
				})
				g := NewWithT(t)
				g.Expect(result.Outcome).To(Equal(c.want), result.Message)
				g.Expect([]int{begun, cleaned, len(result.Retries) + 1}).To(HaveEach(c.attempts))
				time.Sleep(time.Minute) // for the last ping
			})
		})
	}
}

func TestAnInterruptedScenarioDoesNotPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	result := Run(ctx, clock.New(answersAfter(0)), func(*T) { cancel() })
	NewWithT(t).Expect(result.Outcome).To(Equal(report.Error))
}

func TestALongTimelineIsCutAroundTheFinding(t *testing.T) {
	seen := Exchange{Sent: time.Unix(0, 0)}
	for second := range int64(1000) {
		seen.Timeline = append(seen.Timeline, wire.TimelineEntry{At: time.Unix(second+1, 0)})
	}
	evidence := seen.evidence(time.Unix(500, 0))
	g := NewWithT(t)
	g.Expect(evidence.Timeline).To(And(HaveLen(entriesBefore+entriesAfter), ContainElement(HaveField("AtMS", 500_000.0))))
	g.Expect(evidence.Omitted).To(Equal(1001 - len(evidence.Timeline)))
}

func TestTheRetriesOfAScenariosPartsAreNotNotedOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result := Run(t.Context(), clock.New(answersAfter(0)), func(t *T) {
			t.Adopt(report.Result{Outcome: report.Pass, Notes: []string{"it keeps no data", retriedNote + "EOF"}})
		})
		NewWithT(t).Expect(result.Notes).To(ConsistOf("it keeps no data"))
	})
}
