package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Run sweeps the resources and runs the scenarios. Whatever they create is removed, even if ctx ends or the program panics.
func (c *Check) Run(ctx context.Context) report.Cell {
	cell := report.Cell{ID: cellID, Environment: c.environment, Started: c.started}
	cell.Backend = "live"
	if c.problem == nil {
		err := safely(func() error {
			cell.Components = c.session.APIServers(ctx)
			return c.session.RunAll(ctx, c.scenarios, func(result report.Result) {
				cell.Results = append(cell.Results, result)
				if scenario, _ := scenarios.Lookup(result.Scenario); scenario.Scope != scenarios.ScopeEachResource {
					c.sayf("%-5s %s %s", result.Outcome, result.Scenario, result.Resource)
				}
			})
		})
		c.sortAsPlanned(cell.Results)
		cell.Forecast = c.session.Forecast()
		c.problem = errors.Join(cmp.Or(context.Cause(ctx), err), c.cleanUp(ctx))
	}
	if c.problem != nil {
		cell.Problem = c.problem.Error()
		// What was not seen may hold what breaks.
		if !c.options.UpgradeTo.IsZero() && (cell.Forecast == nil || cell.Forecast.Verdict == report.Safe) {
			cell.Forecast = &report.Forecast{
				To: c.options.UpgradeTo.String(), Verdict: report.Unknown,
				Prospects: []report.Prospect{{Verdict: report.Unknown, Reason: "the check could not be completed"}},
			}
		}
	}
	cell.DurationMS = time.Since(c.started).Milliseconds()
	return cell
}

func (c *Check) sortAsPlanned(results []report.Result) {
	place := func(r report.Result) int {
		return slices.IndexFunc(c.scenarios, func(s scenarios.Scenario) bool { return s.ID == r.Scenario })
	}
	slices.SortStableFunc(results, func(a, b report.Result) int { return place(a) - place(b) })
}
