package integration

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// starvation lasts from the first 503 that a program gets, for longer than the fault would.
type starvation struct{ began atomic.Pointer[time.Time] }

func (s *starvation) slowsBy(d time.Duration) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if began := s.began.Load(); began != nil && time.Since(*began) < 14*time.Second {
				time.Sleep(d)
			}
			response, err := next.RoundTrip(request)
			if err == nil && response.StatusCode == http.StatusServiceUnavailable {
				s.began.CompareAndSwap(nil, new(time.Now()))
			}
			return response, err
		})
	}
}

// tryBadStart slows the control requests, though by far less than counts as a lag.
func (s *starvation) tryBadStart(t *testing.T, target scenarios.Target, program scenarios.Program) report.Result {
	target.Config = rest.CopyConfig(target.Config)
	target.Config.Wrap(s.slowsBy(250 * time.Millisecond))
	return tryClient(t, target, scenarios.Client{Run: program}, "client/bad-start")["client/bad-start"]
}

func testStarvedLoop(t *testing.T, target scenarios.Target) {
	var starved starvation
	asSlowAsOneThatPauses := watcher{flaw: neverPauses, wrap: starved.slowsBy(time.Second)}
	expectFailure(t, starved.tryBadStart(t, target, asSlowAsOneThatPauses.run), v.HotLoop)
}

func testStarvedLease(t *testing.T, target scenarios.Target) {
	const renewDeadline = 10 * time.Second
	var starved starvation
	var lost atomic.Bool
	result := starved.tryBadStart(t, target, func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
		ctx, quit := context.WithCancel(ctx)
		defer quit()
		firstRefusal := sync.OnceValue(time.Now)
		return watcher{wrap: transport.Wrappers(starved.slowsBy(0), func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				response, err := next.RoundTrip(request)
				if err == nil && response.StatusCode == http.StatusServiceUnavailable && time.Since(firstRefusal()) > renewDeadline {
					lost.Store(true)
					quit()
				}
				return response, err
			})
		})}.run(ctx, env, stdout, stderr)
	})
	g := NewWithT(t)
	g.Expect(lost.Load()).To(BeTrue(), "the fault was to last longer for the starvation")
	g.Expect(result.Outcome).NotTo(Equal(report.Fail), describe(result))
}
