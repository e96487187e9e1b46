package runner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// validateKnownIssues refuses entries that could never apply. The matrix package cannot: it knows no scenarios.
func validateKnownIssues(issues []matrix.KnownIssue, ids []report.ScenarioID, violations []report.Violation) error {
	for _, issue := range issues {
		if !slices.ContainsFunc(ids, func(id report.ScenarioID) bool { return issue.Covers(string(id)) }) {
			return fmt.Errorf("a known issue names the scenario %q, which matches none of: %s", issue.Scenario, join(ids))
		}
		if !slices.Contains(violations, report.Violation(issue.Violation)) {
			return fmt.Errorf("a known issue names the violation %q, which is none of: %s", issue.Violation, join(violations))
		}
	}
	return nil
}

// applyKnownIssues keeps a known failure at one API server from hiding a new one at another, which then takes its place.
func applyKnownIssues(result report.Result, known []matrix.KnownIssue) report.Result {
	result = matrix.Judge(result, known)
	for _, other := range result.Elsewhere {
		if other = matrix.Judge(other, known); result.Outcome == report.Fail && result.Expected && !other.Expected {
			other.Resource, other.Elsewhere = result.Resource, []report.Result{result}
			other.Notes = append(other.Notes, fmt.Sprintf("another API server fails with %s, which is known", result.Violation))
			return other
		}
	}
	return result
}

// markFixed is the rule for the passes of a fleet. An issue may cover many resources and clusters of which few fail, so a
// pass is news only if the issue can be nowhere. The first such pass is marked, and the index of its cell returned.
func markFixed(issues []matrix.KnownIssue, plan report.Plan, cells []report.Cell) (changed []int) {
	for _, issue := range issues {
		var firstPass *report.Result
		passedIn, shown := 0, false
		for i, cell := range cells {
			name, observed := plan.Cells[i].Name, matrix.ObservedIn(cell.Environment)
			// A cluster that was not checked to the end may have any resource and any version.
			if cell.Problem != "" || cell.Status == report.Missing {
				shown = shown || issue.Context == "" || issue.Context == name
			}
			for j, result := range cell.Results {
				resource := result.Resource
				if isError(result) {
					resource = cmp.Or(resource, issue.Resource) // it may have ended before it came to one
				}
				if !issue.Covers(string(result.Scenario)) || !issue.AppliesTo(name, resource, observed) {
					continue
				}
				shown = shown || mayShow(result, report.Violation(issue.Violation))
				if result.Outcome == report.Pass && firstPass == nil {
					firstPass, passedIn = &cell.Results[j], i
				}
			}
		}
		if !shown && firstPass != nil {
			*firstPass, changed = matrix.Judge(*firstPass, []matrix.KnownIssue{issue}), append(changed, passedIn)
		}
	}
	return changed
}

// mayShow also holds for a scenario that could not be judged.
func mayShow(result report.Result, violation report.Violation) bool {
	shows := func(r report.Result) bool { return r.Outcome == report.Fail && r.Violation == violation }
	return shows(result) || slices.ContainsFunc(result.Elsewhere, shows) || isError(result)
}
