package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var notInID = regexp.MustCompile(`[^a-z0-9.]+`)

// joinChecks makes a cell of each check. Unlike the shards of a run, two checks are never the same cell, though they
// have the same ID and may have the same name: only a copy of one, which started at the same moment, is left out.
func joinChecks(parts []part) Report {
	plan := Plan{AlwaysStrict: true}
	var checks []Cell
	var tools []string
	for _, p := range parts {
		tools = appendNew(tools, p.plan.Tool)
		plan.Partial = appendNew(plan.Partial, p.plan.Partial...)
		for i, cell := range New(p.plan.Plan, p.cells...).Cells {
			if cell.Started.IsZero() || !slices.ContainsFunc(checks, func(other Cell) bool { return other.Started.Equal(cell.Started) }) {
				plan.Cells, checks = append(plan.Cells, p.plan.Cells[i]), append(checks, cell)
			}
		}
	}
	plan.Tool = strings.Join(tools, ", ")
	if len(checks) == 1 {
		return New(plan, checks...)
	}
	taken := map[CellID]bool{}
	for i := range plan.Cells {
		planned := &plan.Cells[i]
		base := fmt.Sprintf("check_%.100s", notInID.ReplaceAllString(strings.ToLower(planned.Name), "-"))
		id, name := CellID(base), planned.Name
		for n := 2; taken[id]; n++ {
			id, name = CellID(fmt.Sprintf("%s-%d", base, n)), fmt.Sprintf("%s #%d", planned.Name, n)
		}
		taken[id], planned.ID, planned.Name, checks[i].ID = true, id, name, id
	}
	return New(plan, checks...)
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
