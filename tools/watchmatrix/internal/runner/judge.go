package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// judgeCell holds what a job observed to what was asked of it. Verdicts are reached on the text as it came.
func judgeCell(job job, cell report.Cell) report.Cell {
	request := job.request()
	for i, result := range cell.Results {
		// Whoever names a scenario wants its verdict, whether it applies or not.
		if slices.Contains(request.focus, string(result.Scenario)) {
			result.Inapplicable = false
		}
		cell.Results[i] = applyKnownIssues(result, job.knownIssues(cell.Environment, result))
	}
	var doubts []string
	cell.Results, doubts = combineRepeats(request.planned.Scenarios, request.repeat, cell.Results)
	cell.ID, cell.Problem = request.planned.ID, strings.TrimSpace(cell.Problem+"\n"+strings.Join(doubts, "\n"))
	return cell
}

// combineRepeats gives the results in the plan's order, and one for all the runs of a scenario that was repeated.
// Doubts are errors that a failure in another run of the same scenario would otherwise hide.
func combineRepeats(planned []report.ScenarioID, repeat int, reported []report.Result) (results []report.Result, doubts []string) {
	for _, id := range planned {
		runs := xslices.Filter(reported, func(run report.Result) bool { return run.Scenario == id })
		for len(runs) < runsOf(id, repeat) {
			runs = append(runs, report.Result{Scenario: id, Outcome: report.Error, Message: report.NoResult})
		}
		if runsOf(id, repeat) == 1 {
			results = append(results, runs...) // there may be one for each resource
			continue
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

func isSkip(result report.Result) bool { return result.Outcome == report.Skip }

// runsOf is how often a scenario is due to run. The user's command may not bear repeating in one cluster.
func runsOf(id report.ScenarioID, repeat int) int {
	if id == worker.ExecScenario {
		return 1
	}
	return repeat
}

// combine lets the worst run of a scenario speak for all of them.
func combine(runs []report.Result) report.Result {
	// A skip hides no verdict. Repeats has it, which makes the scenario untested.
	result := report.Worst(runs)
	if judged := slices.DeleteFunc(slices.Clone(runs), isSkip); len(judged) > 0 {
		result = report.Worst(judged)
	}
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
