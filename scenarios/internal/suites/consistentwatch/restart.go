package consistentwatch

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// Restart is apart from the suite's other scenarios, as nothing may run beside it.
func Restart() suite.Scenario {
	return suite.Scenario{
		ID:          "consistent-watch/restart",
		Promise:     "Across a restart of an aggregated API server, open watches and informers get every change, or a 410.",
		Needs:       []suite.Capability{suite.Write, suite.APIService, suite.Disposable},
		Cost:        suite.Waits,
		DefaultWith: []report.Setting{"apiService"},
		Run: func(t *suite.T) {
			t.Objects().Follow().ExpectThroughRestart(func() {
				t.Logf(report.MomentFault, "the aggregated API server restarts")
				t.Must(t.Target.APIService.Restart(t.Context()), "restarting the aggregated API server")
			})
		},
	}
}
