// Package specs runs scenarios as Ginkgo specs.
package specs

import (
	"context"

	"github.com/onsi/ginkgo/v2"

	"github.com/watchmatrix/watchmatrix/e2e/internal/labels"
	"github.com/watchmatrix/watchmatrix/e2e/internal/outcome"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Register adds a spec for each scenario to the suite, labelled with its suite, cost and needs. They run in the order
// of a scenarios.Schedule, and one failure does not stop the rest. Background scenarios start early, unless Ginkgo
// filters the specs. Call it while the spec tree is built.
//
// session is called when a spec starts, so a BeforeSuite may open it. record, unless nil, gets every result
// within its spec, which it may fail or skip.
// A spec fails if its scenario fails or cannot tell, and is skipped if the target lacks what it needs.
func Register(list []scenarios.Scenario, session func() *scenarios.Session, record func(report.Result)) bool {
	return ginkgo.Describe("watchmatrix", ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
		all := scenarios.NewSchedule(list)
		ginkgo.AfterAll(all.Stop)
		for i, scenario := range all.Scenarios() {
			ginkgo.It(string(scenario.ID), ginkgo.Label(labels.Of(scenario)...), func(ctx context.Context) {
				ginkgo.By(scenario.Promise)
				schedule, index := all, i
				if filtered() {
					schedule, index = scenarios.NewSchedule([]scenarios.Scenario{scenario}), 0
				}
				results, err := schedule.Results(ctx, session(), index)
				conclude(results, err, record)
			})
		}
	})
}

// filtered tells whether some specs may be left out. Ginkgo does not say beforehand which, so none may start early.
func filtered() bool {
	config, _ := ginkgo.GinkgoConfiguration()
	return config.LabelFilter != "" || len(config.FocusStrings)+len(config.SkipStrings)+len(config.FocusFiles)+len(config.SkipFiles) > 0
}

func conclude(results []report.Result, incomplete error, record func(report.Result)) {
	for _, result := range results {
		if record != nil {
			record(result)
		}
	}
	if incomplete != nil {
		ginkgo.Fail(incomplete.Error())
	}
	if len(results) == 0 {
		ginkgo.Fail("the scenario was not run")
	}
	switch result := report.Worst(results); result.Outcome {
	case report.Pass:
	case report.Skip:
		ginkgo.Skip(result.Message)
	default:
		ginkgo.Fail(outcome.Describe(result))
	}
}
