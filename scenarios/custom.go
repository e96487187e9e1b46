package scenarios

import (
	"context"

	"github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// customNamespace is the number of one that no scenario of the catalogue reaches.
const customNamespace = 999

// Custom is a scenario of your own.
type Custom struct {
	// Name follows "custom/" in the scenario's ID.
	Name string
	// Promise is a sentence that says what must hold.
	Promise string
	// Disruptive has it skipped unless the target is one to throw away, as a cell is.
	Disruptive bool
	// Run fails the scenario through g, which only its own goroutine may use. A session's custom scenarios share the
	// namespace, which Close removes.
	Run func(ctx context.Context, g gomega.Gomega, server *rest.Config, namespace string)
}

// Scenario gives what a Session, Ginkgo and e2e-framework run as they do the catalogue's.
func (c Custom) Scenario() Scenario {
	needs := []Capability{suite.Write}
	if c.Disruptive {
		needs = append(needs, suite.Disposable)
	}
	return Scenario{ID: report.ScenarioID("custom/" + c.Name), Promise: c.Promise, Needs: needs, Run: func(t *suite.T) {
		g := gomega.NewGomega(func(message string, _ ...int) { t.Failf(trial.Exchange{}, violation.AssertionFailed, "%s", message) })
		c.Run(t.Context(), g, rest.CopyConfig(t.Target.Config), t.Namespace(customNamespace))
	}}
}
