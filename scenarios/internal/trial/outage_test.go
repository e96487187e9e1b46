package trial

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// restartingServer is back by the time that it is asked.
type restartingServer struct{ lastDown time.Time }

func (*restartingServer) Await(context.Context) error     { return nil }
func (s *restartingServer) DownSince(then time.Time) bool { return s.lastDown.After(then) }

func TestAnOutageRepeatsTheAttempt(t *testing.T) {
	forbidden := func(t *T, _ int) { t.Must(&wire.Status{Code: http.StatusForbidden}, "listing") }
	for name, c := range map[string]struct {
		restarts int
		scenario func(*T, int)
		want     report.Outcome
		attempts int
	}{
		"that stalled":                        {1, stalls, report.Fail, 2},
		"that was skipped":                    {1, forbidden, report.Skip, 2},
		"that ended in an error":              {1, func(t *T, _ int) { t.Errorf("broken") }, report.Error, 2},
		"more often than load does":           {7, stalls, report.Fail, 8},
		"but not for ever, nor as a failure":  {99, stalls, report.Error, 8},
		"not one that passed":                 {1, func(*T, int) {}, report.Pass, 1},
		"nor one that lost an event":          {1, losesAnEvent, report.Fail, 1},
		"nor one whose final check shows one": {1, func(t *T, n int) { t.Finally(func() { losesAnEvent(t, n) }); stalls(t, n) }, report.Fail, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, begun := &restartingServer{}, 0
				result := Run(t.Context(), clock.New(answersAfter(0)).WithServer(server), func(t *T) {
					time.Sleep(time.Second)
					if begun++; begun <= c.restarts {
						server.lastDown = time.Now()
					}
					c.scenario(t, begun)
				})
				NewWithT(t).Expect([]any{result.Outcome, begun}).To(HaveExactElements(c.want, c.attempts), result.Message)
			})
		})
	}
}
