package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
)

// NoResult is the message of the error that stands in for a planned scenario which never reported.
const NoResult = "the scenario was planned but gave no result"

// New judges the cells against the plan. A planned cell that is not among them is Missing.
func New(plan Plan, cells ...Cell) Report {
	byID := make(map[CellID]Cell, len(cells))
	for _, cell := range cells {
		byID[cell.ID] = cell
	}
	r := Report{Origin: resultfile.Signature, SchemaVersion: resultfile.SchemaVersion, Plan: plan, Cells: []Cell{}}
	for _, planned := range plan.Cells {
		cell, found := byID[planned.ID]
		if !found {
			cell = Cell{ID: planned.ID, Status: Missing}
		}
		r.Cells = append(r.Cells, planned.Complete(cell))
	}
	return r
}

// Complete holds a cell to its plan, so that a scenario cannot pass by being left out.
func (p PlannedCell) Complete(cell Cell) Cell {
	cell.Kubernetes.Requested = cmp.Or(cell.Kubernetes.Requested, p.Kubernetes)
	cell.KCP.Requested = cmp.Or(cell.KCP.Requested, p.KCP)
	cell.Etcd.Requested = cmp.Or(cell.Etcd.Requested, p.Etcd)
	cell.Kine.Requested = cmp.Or(cell.Kine.Requested, p.Kine)
	cell.Results = append([]Result{}, cell.Results...)
	if cell.Status == Missing && len(cell.Results) == 0 {
		return cell
	}
	for _, id := range p.Scenarios {
		if !slices.ContainsFunc(cell.Results, func(r Result) bool { return r.Scenario == id }) {
			cell.Results = append(cell.Results, Result{Scenario: id, Outcome: Error, Message: NoResult})
		}
	}
	cell.Status, cell.Untested = cell.Judge(), p.untested(cell.Results)
	return cell
}

// Judge gives the status that follows from the cell's results and problem.
// A cell in which nothing passed or failed is an Error: it shows nothing.
func (c Cell) Judge() Outcome {
	count := c.Count()
	switch {
	case c.Problem != "" || count[Pass]+count[Fail]+count[Skip] < len(c.Results):
		return Error
	case count[Fail] > 0:
		return Fail
	case count[Pass] > 0:
		return Pass
	default:
		return Error
	}
}

// Count gives the number of results with each outcome.
func (c Cell) Count() map[Outcome]int {
	count := map[Outcome]int{}
	for _, result := range c.Results {
		count[result.Outcome]++
	}
	return count
}

// Only narrows the report to the cells of one shard. The plan stays whole.
func (r Report) Only(ids ...CellID) Report {
	r.Cells = slices.DeleteFunc(slices.Clone(r.Cells), func(c Cell) bool { return !slices.Contains(ids, c.ID) })
	return r
}

// Gaps gives the reasons why the report is no qualification. A complete run has none.
func (r Report) Gaps() []string {
	gaps := slices.Clone(r.Plan.Partial)
	if len(r.Cells) < len(r.Plan.Cells) {
		gaps = append(gaps, fmt.Sprintf("this report holds %d of the %d planned cells", len(r.Cells), len(r.Plan.Cells)))
	}
	if untested := r.leftUntested(); untested != "" {
		gaps = append(gaps, untested)
	}
	return append(gaps, r.tally().unjudged()...)
}
