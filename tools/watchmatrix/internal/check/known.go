package check

import (
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

type knownIssues []matrix.KnownIssue

func loadKnownIssues(path string) (knownIssues, error) {
	if path == "" {
		return nil, nil
	}
	issues, err := matrix.LoadKnownIssues(path)
	if err != nil {
		return nil, fmt.Errorf("--known-issues: %w", err)
	}
	live, err := scenarios.SelectFor([]report.Setting{scenarios.LiveSetting}, nil, nil)
	if err != nil {
		return nil, err
	}
	for _, issue := range issues {
		if !slices.ContainsFunc(live, func(s scenarios.Scenario) bool { return issue.Covers(string(s.ID)) }) {
			return nil, fmt.Errorf(`--known-issues: %s: check has no scenario %q; "watchmatrix explain" lists them`, path, issue.Scenario)
		}
		if !slices.Contains(scenarios.Violations(), report.Violation(issue.Violation)) {
			return nil, fmt.Errorf("--known-issues: %s: %q is no violation; give the code that the failure has in the report", path, issue.Violation)
		}
	}
	return issues, nil
}

// judge marks the failures that are known. An issue may cover many resources and clusters of which few fail, so a pass is
// news only if the issue shows nowhere.
func (k knownIssues) judge(plan report.Plan, cells []report.Cell) {
	for i, cell := range cells {
		for j, result := range cell.Results {
			cell.Results[j] = k.leastKnown(plan.Cells[i].Name, cell, result)
		}
	}
	for _, issue := range k {
		var firstPass *report.Result
		shown := false
		for i, cell := range cells {
			for j, result := range cell.Results {
				if !issue.Covers(string(result.Scenario)) || !issue.AppliesTo(plan.Cells[i].Name, result.Resource, matrix.ObservedIn(cell.Environment)) {
					continue
				}
				shown = shown || slices.ContainsFunc(result.Elsewhere, func(r report.Result) bool { return string(r.Violation) == issue.Violation })
				switch judged := matrix.Judge(result, []matrix.KnownIssue{issue}); {
				case result.Outcome == report.Fail && (judged.Expected || !result.Expected):
					cell.Results[j], shown = judged, shown || judged.Expected
				case result.Outcome == report.Pass && firstPass == nil:
					firstPass = &cell.Results[j]
				case result.Outcome == report.Error:
					shown = true // it may be there
				}
			}
		}
		if !shown && firstPass != nil {
			*firstPass = matrix.Judge(*firstPass, []matrix.KnownIssue{issue})
		}
	}
}

// leastKnown keeps a known failure at one API server from hiding a new one at another, which then takes its place.
func (k knownIssues) leastKnown(context string, cell report.Cell, result report.Result) report.Result {
	if len(result.Elsewhere) == 0 {
		return result
	}
	applying := slices.DeleteFunc(slices.Clone(k), func(issue matrix.KnownIssue) bool {
		return !issue.AppliesTo(context, result.Resource, matrix.ObservedIn(cell.Environment))
	})
	isNew := func(failure report.Result) bool { return !matrix.Judge(failure, applying).Expected }
	i := slices.IndexFunc(result.Elsewhere, isNew)
	if i < 0 || isNew(result) {
		return result
	}
	other := result.Elsewhere[i]
	other.Resource, other.Elsewhere = result.Resource, []report.Result{result}
	other.Notes = append(other.Notes, fmt.Sprintf("another API server fails with %s, which is known", result.Violation))
	return other
}
