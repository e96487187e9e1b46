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
	for _, issue := range issues {
		if !slices.ContainsFunc(scenarios.LiveCatalogue(), func(s scenarios.Scenario) bool { return issue.Covers(string(s.ID)) }) {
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
	for _, issue := range k {
		var firstPass *report.Result
		shown := false
		for i, cell := range cells {
			for j, result := range cell.Results {
				if !issue.Covers(string(result.Scenario)) || !issue.AppliesTo(plan.Cells[i].Name, result.Resource, matrix.ObservedIn(cell.Environment)) {
					continue
				}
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
