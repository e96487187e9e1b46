// Package runner runs a plan's cells side by side, each in a worker process, and stores what becomes of them.
package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// NewPlan works out what each cell will run. Its errors are all mistakes in the input.
// The plan depends on nothing but its arguments, less their secrets, so every shard of a run arrives at the same one.
func NewPlan(tool string, selection matrix.Selection, execCommand string) (report.Plan, []matrix.Cell, error) {
	plan := report.Plan{Tool: tool}
	all, err := selection.Cells()
	if err != nil {
		return plan, nil, err
	}
	cells, err := withChosenScenarios(all, selection)
	if err != nil {
		return plan, nil, err
	}
	for _, cell := range cells {
		planned, err := planCell(cell, execCommand)
		if err != nil {
			return plan, nil, fmt.Errorf("cell %s: %w", cell.ID(), err)
		}
		plan.Cells = append(plan.Cells, planned)
	}
	plan.Kind = report.KindOf(plan.Cells)
	plan.Partial, err = leftOutScenarios(cells, plan.Cells)
	if len(cells) < len(all) {
		plan.Partial = append(plan.Partial, "a choice of scenarios leaves out cells of the matrix file")
	}
	if filtersOut(selection, len(all)) {
		plan.Partial = append(plan.Partial, "a choice of versions leaves out cells of the matrix file")
	}
	return plan, cells, err
}

// withChosenScenarios keeps the cells that have the scenarios which the command line names: those with a client, or
// those without. A name that suits no cell is not blamed on one.
func withChosenScenarios(cells []matrix.Cell, selection matrix.Selection) (kept []matrix.Cell, mistake error) {
	for _, cell := range cells {
		if _, err := scenarios.SelectFor(cell.Asked(), selection.Suites, selection.Focus); err != nil {
			mistake = cmp.Or(mistake, err)
		} else {
			kept = append(kept, cell)
		}
	}
	if len(kept) > 0 {
		return kept, nil
	}
	return nil, mistake
}

func filtersOut(selection matrix.Selection, left int) bool {
	if selection.File == "" || len(selection.Kubernetes)+len(selection.Etcd)+len(selection.KCP)+len(selection.Kine) == 0 {
		return false
	}
	whole, err := matrix.Load(selection.File)
	return err != nil || len(whole) > left // a pipe cannot be read again
}

func planCell(cell matrix.Cell, execCommand string) (report.PlannedCell, error) {
	selected, err := scenarios.SelectFor(cell.Asked(), cell.Suites, cell.Focus)
	if err != nil {
		return report.PlannedCell{}, err
	}
	ids := idsOf(selected)
	if execCommand != "" {
		ids = append(ids, worker.ExecScenario)
	}
	if err := checkKnownIssues(cell.KnownIssues); err != nil {
		return report.PlannedCell{}, err
	}
	// A digest of a secret would let it be guessed, and would set apart shards that were each given their own.
	redactor := worker.Job{Cell: cell, Exec: execCommand}.Redactor()
	public, execCommand := redact.Fields(redactor, cell), redactor.String(execCommand)
	definition, err := json.Marshal(public)
	if err != nil {
		return report.PlannedCell{}, err
	}
	var client string
	if cell.Client != nil {
		client = cell.Client.Name
	}
	return report.PlannedCell{
		ID:          report.CellID(cell.ID()),
		Name:        cell.Name,
		Kubernetes:  cell.Kubernetes.String(),
		KCP:         cell.KCP.String(),
		Etcd:        cell.Etcd.String(),
		Kine:        cell.Kine.String(),
		Client:      client,
		Settings:    public.Settings(),
		Scenarios:   ids,
		ExercisedBy: exercisedBy(cell, selected),
		Command:     execCommand,
		Digest:      fmt.Sprintf("sha256:%x", sha256.Sum256(append(definition, execCommand...))),
	}, nil
}

// exercisedBy gives the scenarios that put each of the cell's settings to the test.
func exercisedBy(cell matrix.Cell, selected []scenarios.Scenario) map[report.Setting][]report.ScenarioID {
	by, asked := map[report.Setting][]report.ScenarioID{}, cell.Asked()
	for _, setting := range matrix.Settings() {
		if !slices.Contains(asked, setting.Key) {
			continue
		}
		by[setting.Key] = []report.ScenarioID{}
		for _, scenario := range selected {
			if scenario.Covers(setting.Key, setting.Component) {
				by[setting.Key] = append(by[setting.Key], scenario.ID)
			}
		}
	}
	return by
}

func idsOf(list []scenarios.Scenario) []report.ScenarioID {
	var ids []report.ScenarioID
	for _, scenario := range list {
		ids = append(ids, scenario.ID)
	}
	return ids
}

// checkKnownIssues refuses entries that could never apply. The matrix package cannot: it knows no scenarios.
func checkKnownIssues(issues []matrix.KnownIssue) error {
	ids := append(idsOf(slices.DeleteFunc(scenarios.Catalogue(), func(s scenarios.Scenario) bool { return s.Requires(scenarios.CapabilityLive) })), worker.ExecScenario)
	violations := append(scenarios.Violations(), worker.ExecViolation)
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

// mostChoicesTold keeps the line at the top of a report short.
const mostChoicesTold = 3

// leftOutScenarios names each choice of suites or focus that leaves out a default scenario.
func leftOutScenarios(cells []matrix.Cell, planned []report.PlannedCell) ([]string, error) {
	var choices []string
	cellsWith := map[string]int{}
	for i, cell := range cells {
		defaults, err := scenarios.SelectFor(cell.Asked(), nil, nil)
		if err != nil {
			return nil, err
		}
		leftOut := slices.DeleteFunc(idsOf(defaults), func(id report.ScenarioID) bool {
			return slices.Contains(planned[i].Scenarios, id)
		})
		if len(leftOut) == 0 {
			continue
		}
		choice := fmt.Sprintf("%s leaves out %d of the %d default scenarios", describeChoice(cell), len(leftOut), len(defaults))
		if cellsWith[choice]++; cellsWith[choice] == 1 {
			choices = append(choices, choice)
		}
	}
	if len(choices) > mostChoicesTold {
		narrowed := 0
		for _, count := range cellsWith {
			narrowed += count
		}
		return []string{fmt.Sprintf("%d of %d cells leave out default scenarios, by their suites or focus", narrowed, len(cells))}, nil
	}
	for i, choice := range choices {
		if count := cellsWith[choice]; count < len(cells) {
			choices[i] = fmt.Sprintf("%s, in %d of %d cells", choice, count, len(cells))
		}
	}
	return choices, nil
}

func describeChoice(cell matrix.Cell) string {
	var parts []string
	if len(cell.Suites) > 0 {
		parts = append(parts, "suite "+join(cell.Suites))
	}
	var focus, skip []string
	for _, pattern := range cell.Focus {
		if skipped, isSkip := strings.CutPrefix(pattern, "!"); isSkip {
			skip = append(skip, skipped)
		} else {
			focus = append(focus, pattern)
		}
	}
	if len(focus) > 0 {
		parts = append(parts, "focus "+join(focus))
	}
	if len(skip) > 0 {
		parts = append(parts, "skip "+join(skip))
	}
	return strings.Join(parts, " with ")
}

func join[S ~string](list []S) string {
	words := make([]string, len(list))
	for i, word := range list {
		words[i] = string(word)
	}
	return strings.Join(words, ", ")
}
