package trial

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// inMemory serves requests with no network.
type inMemory http.HandlerFunc

func (serve inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	serve(w, r)
	return w.Result(), r.Context().Err()
}

func TestOnlyTheServersOwnTimeCountsAgainstARequest(t *testing.T) {
	for name, c := range map[string]struct {
		code        int
		fails, slow time.Duration
		inTime      bool
		retried     bool
	}{
		"a slow response":           {0, 0, 3 * time.Second, false, false},
		"throttling":                {http.StatusTooManyRequests, 20 * time.Second, time.Second, true, false},
		"an outage":                 {http.StatusServiceUnavailable, 20 * time.Second, time.Second, true, true},
		"a slow response after one": {http.StatusServiceUnavailable, 20 * time.Second, 3 * time.Second, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, start := NewWithT(t), time.Now()
				client, err := wire.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
					if since := time.Since(start); since < c.fails && (since > 0 || r.URL.Path == "/things") {
						w.WriteHeader(c.code)
					} else if r.URL.Path == "/things" {
						_ = clock.Sleep(r.Context(), c.slow)
					}
				})})
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(client.AwaitReachable(t.Context())).To(Succeed())
				inTime := false
				result := Run(t.Context(), clock.New(answersAfter(0)), func(t *T) {
					inTime = t.Within(PromptTimeout, func(ctx context.Context) { err = client.Do(ctx, wire.Request{Path: "/things"}, nil) })
				})
				g.Expect(result.Outcome).To(Equal(report.Pass), result.Message)
				g.Expect([]bool{inTime, err == nil}).To(HaveEach(c.inTime), "%v", err)
				g.Expect(result.Resent > 0).To(Equal(c.retried))
			})
		})
	}
}

func TestARequestThatIsDelayedForEverGivesNoVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result := Run(t.Context(), clock.New(answersAfter(0)), func(t *T) {
			t.waitExcludingDelays(PromptTimeout, time.Now, func() bool { return false })
		})
		NewWithT(t).Expect(result).To(And(HaveField("Outcome", report.Error), HaveField("Message", ContainSubstring("delayed again and again"))))
	})
}
