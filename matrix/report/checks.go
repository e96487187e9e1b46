package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

var notInID = regexp.MustCompile(`[^a-z0-9.]+`)

// joinChecks makes a cell of each check. Unlike the shards of a run, two checks are never the same cell, though they
// have the same ID and may have the same name: only a copy of one, which started at the same moment, is left out.
func joinChecks(parts []Part) Report {
	var plans []Plan
	var checks []Cell
	for _, p := range parts {
		plan := p.Plan
		plan.Cells = nil
		for i, cell := range New(p.Plan, p.Cells...).Cells {
			earlier := checks[:len(checks)-len(plan.Cells)]
			if cell.Started.IsZero() || !slices.ContainsFunc(earlier, func(other Cell) bool { return other.Started.Equal(cell.Started) }) {
				plan.Cells, checks = append(plan.Cells, p.Plan.Cells[i]), append(checks, cell)
			}
		}
		plans = append(plans, plan)
	}
	plan := JoinChecks(plans...)
	for i := range checks {
		checks[i].ID = plan.Cells[i].ID
	}
	return New(plan, checks...)
}

// JoinChecks makes one plan of those of several checks, and gives its cells IDs of their own.
func JoinChecks(plans ...Plan) Plan {
	plan := Plan{Kind: KindCheck}
	for _, p := range plans {
		plan.Partial, plan.Cells = append(plan.Partial, p.Partial...), append(plan.Cells, p.Cells...)
		plan.KnownIssues = plan.KnownIssues || p.KnownIssues
	}
	plan.Partial = xslices.Unique(plan.Partial)
	plan.Tool = strings.Join(xslices.Distinct(plans, func(p Plan) string { return p.Tool }), ", ")
	if len(plan.Cells) == 1 {
		return plan
	}
	taken := map[CellID]bool{}
	for i := range plan.Cells {
		planned := &plan.Cells[i]
		base := fmt.Sprintf("check_%.100s", notInID.ReplaceAllString(strings.ToLower(planned.Name), "-"))
		id, name := CellID(base), planned.Name
		for n := 2; taken[id]; n++ {
			id, name = CellID(fmt.Sprintf("%s-%d", base, n)), fmt.Sprintf("%s #%d", planned.Name, n)
		}
		taken[id], planned.ID, planned.Name = true, id, name
	}
	return plan
}
