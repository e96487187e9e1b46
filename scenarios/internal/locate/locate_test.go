package locate_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver/apiservertest"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/locate"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// run runs a scenario that fails at the servers for which faulty says so, by the address that they advertise.
func run(t *testing.T, on target.Target, reach suite.Reach, faulty func(address string) bool) report.Result {
	env, err := suite.Open(t.Context(), on, locate.Facts)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return new(locate.Locator).Run(t.Context(), env, suite.Scenario{Reach: reach, Run: func(t *suite.T) {
		if faulty(apiserver.Identify(t.Context(), t.Client).Address) {
			t.Failf(trial.Exchange{}, violation.DuplicateEvent, "an event came twice")
		}
	}})
}

func TestAProxyIsBlamedOnlyForWhatFailsThroughItAgainAndNotWithoutIt(t *testing.T) {
	var failedOnce atomic.Bool
	for name, c := range map[string]struct {
		faulty func(string) bool
		blamed bool
		note   string
	}{
		"only the proxy": {func(at string) bool { return at == "proxy" }, true, "it passes"},
		"both":           {func(string) bool { return true }, false, "it fails in the same way"},
		"once":           {func(string) bool { return !failedOnce.Swap(true) }, false, "it may lie on either side"},
	} {
		g := NewWithT(t)
		result := run(t, target.Target{
			Config: apiservertest.Start(t, apiservertest.Server{Address: "proxy"}),
			Direct: apiservertest.Start(t, apiservertest.Server{Address: "direct"}),
		}, suite.OneConnection, c.faulty)
		g.Expect(result.Outcome).To(Equal(report.Fail), name)
		g.Expect(result.Part == report.RoleFront).To(Equal(c.blamed), name)
		g.Expect(result.Notes).To(ContainElement(ContainSubstring(c.note)), name)
	}
}

func TestOneFaultyReplicaFailsTheScenarioAndIsNamed(t *testing.T) {
	g := NewWithT(t)
	var mu sync.Mutex
	pinned := map[string]string{}
	balancer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if pinned[r.RemoteAddr] == "" {
			pinned[r.RemoteAddr] = []string{"a", "b"}[len(pinned)%2]
		}
		apiservertest.Server{Address: pinned[r.RemoteAddr], Version: "1.34.0"}.ServeHTTP(w, r)
	})
	on := target.Target{Config: apiservertest.Start(t, balancer), Live: &target.Live{}}
	result := run(t, on, suite.EachServer, func(at string) bool { return at == "b" })
	g.Expect(result.Message).To(HavePrefix("at b 1.34.0, of 2 API servers seen: "))
	g.Expect(result.Part).To(Equal(report.RoleAPIServer))
}
