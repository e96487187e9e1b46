package runner

import (
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// judge gives each planned scenario one result, from however many runs of it the worker reported.
// Doubts are errors that a failure in another run of the same scenario would otherwise hide.
func judge(planned []report.ScenarioID, repeat int, reported []report.Result, known []matrix.KnownIssue) (results []report.Result, doubts []string) {
	for _, id := range planned {
		var runs []report.Result
		for _, run := range reported {
			if run.Scenario == id {
				runs = append(runs, matrix.Judge(run, known))
			}
		}
		for len(runs) < runsOf(id, repeat) {
			runs = append(runs, report.Result{Scenario: id, Outcome: report.Error, Message: report.NoResult})
		}
		result := combine(runs)
		if i := slices.IndexFunc(runs, isError); i >= 0 && !isError(result) {
			doubts = append(doubts, fmt.Sprintf("%s could not be judged in %d of %d runs: %s",
				id, result.Repeats[report.Error], len(runs), runs[i].Message))
		}
		results = append(results, result)
	}
	return results, doubts
}

func isError(result report.Result) bool { return result.Outcome == report.Error }

// runsOf is how often a scenario is due to run. The user's command may not bear repeating in one cluster.
func runsOf(id report.ScenarioID, repeat int) int {
	if id == worker.ExecScenario {
		return 1
	}
	return repeat
}

// combine lets the worst run of a scenario speak for all of them.
func combine(runs []report.Result) report.Result {
	if len(runs) == 1 {
		return runs[0]
	}
	result := slices.MaxFunc(runs, func(a, b report.Result) int { return gravity(a) - gravity(b) })
	result.Repeats, result.DurationMS = map[report.Outcome]int{}, 0
	result.Retries, result.Resent = nil, 0
	for _, run := range runs {
		result.Repeats[run.Outcome]++
		result.Retries, result.Resent = append(result.Retries, run.Retries...), result.Resent+run.Resent
		result.DurationMS += run.DurationMS
		// A known issue that shows in some runs and not in others is news too.
		if !run.Expected && !isError(run) {
			result.Expected = false
		}
	}
	return result
}

func gravity(result report.Result) int {
	order := []report.Outcome{report.Skip, report.Pass, report.Error, report.Fail}
	if result.Outcome == report.Fail && !result.Expected {
		return len(order)
	}
	return slices.Index(order, result.Outcome)
}
