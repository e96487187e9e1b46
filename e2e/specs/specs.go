// Package specs runs scenarios as Ginkgo specs.
package specs

import (
	"context"

	"github.com/onsi/ginkgo/v2"

	"github.com/watchmatrix/watchmatrix/e2e/internal/outcome"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Register adds a spec for each scenario to the suite, labelled with the scenario's suite. They run in order, those
// that are SideBySide at the same time, and one failure does not stop the rest. Background scenarios start early, and
// their specs come last, though before any that is Disruptive. Call it while the spec tree is built.
//
// session is called when a spec starts, so a BeforeSuite may open it. record, unless nil, gets every result.
// A spec fails if its scenario fails or cannot tell, and is skipped if the target lacks what it needs.
func Register(list []scenarios.Scenario, session func() *scenarios.Session, record func(report.Result)) bool {
	return ginkgo.Describe("watchmatrix", ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		all := arrange(list)
		for _, b := range all {
			for i, scenario := range b.list {
				ginkgo.It(string(scenario.ID), ginkgo.Label(scenario.Suite()), func(ctx context.Context) {
					ginkgo.By(scenario.Promise)
					conclude(b.result(ctx, session(), i), record)
				})
			}
		}
		ginkgo.AfterAll(func() {
			for _, b := range all {
				b.stop()
			}
		})
	})
}

func conclude(result report.Result, record func(report.Result)) {
	if record != nil {
		record(result)
	}
	switch result.Outcome {
	case report.Pass:
	case report.Skip:
		ginkgo.Skip(result.Message)
	default:
		ginkgo.Fail(outcome.Describe(result))
	}
}
