package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// PlanStarted works out what each cell will run. Its errors are all mistakes in the input.
// The plan depends on nothing but its arguments, less their secrets, so every shard of a run arrives at the same one.
func PlanStarted(tool string, asked matrix.Selection, execCommand string) (report.Plan, []matrix.Cell, error) {
	plan := report.Plan{Tool: tool}
	all, err := asked.Cells()
	if err != nil {
		return plan, nil, err
	}
	cells, err := withChosenScenarios(all, asked)
	if err != nil {
		return plan, nil, err
	}
	var chosen []selection
	for _, cell := range cells {
		planned, selected, err := planCell(cell, execCommand)
		if err != nil {
			return plan, nil, fmt.Errorf("cell %s: %w", cell.ID(), err)
		}
		plan.Cells, chosen = append(plan.Cells, planned), append(chosen, selected)
	}
	plan.Kind, plan.Partial = report.KindOf(plan.Cells), leftOutScenarios(chosen...)
	if len(cells) < len(all) {
		plan.Partial = append(plan.Partial, "a choice of scenarios leaves out cells of the matrix file")
	}
	if filtersOut(asked, len(all)) {
		plan.Partial = append(plan.Partial, "a choice of versions leaves out cells of the matrix file")
	}
	return plan, cells, nil
}

// withChosenScenarios keeps the cells that have the scenarios which the command line names: those with a client, or
// those without. A name that suits no cell is not blamed on one.
func withChosenScenarios(cells []matrix.Cell, asked matrix.Selection) (kept []matrix.Cell, mistake error) {
	for _, cell := range cells {
		if _, err := scenarios.SelectFor(cell.Asked(), asked.Suites, asked.Focus); err != nil {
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

func filtersOut(asked matrix.Selection, left int) bool {
	if asked.File == "" || len(asked.Kubernetes)+len(asked.Etcd)+len(asked.KCP)+len(asked.Kine) == 0 {
		return false
	}
	whole, err := matrix.Load(asked.File)
	return err != nil || len(whole) > left // a pipe cannot be read again
}

func planCell(cell matrix.Cell, execCommand string) (report.PlannedCell, selection, error) {
	chosen, err := selectScenarios(cell.Asked(), cell.Suites, cell.Focus)
	if err != nil {
		return report.PlannedCell{}, chosen, err
	}
	ids := idsOf(chosen.selected)
	if execCommand != "" {
		ids = append(ids, worker.ExecScenario)
	}
	possible := slices.DeleteFunc(scenarios.Catalogue(), func(s scenarios.Scenario) bool { return s.Requires(scenarios.CapabilityLive) })
	err = validateKnownIssues(cell.KnownIssues, append(idsOf(possible), worker.ExecScenario), append(scenarios.Violations(), worker.ExecViolation))
	if err != nil {
		return report.PlannedCell{}, chosen, err
	}
	// A digest of a secret would let it be guessed, and would set apart shards that were each given their own.
	redactor := worker.Job{Cell: cell, Exec: execCommand}.Redactor()
	public, execCommand := redact.Fields(redactor, cell), redactor.String(execCommand)
	definition, err := json.Marshal(public)
	if err != nil {
		return report.PlannedCell{}, chosen, err
	}
	var client string
	if cell.Client != nil {
		client = cell.Client.Name
	}
	return report.PlannedCell{
		ID:          cell.ID(),
		Name:        cell.Name,
		Kubernetes:  cell.Kubernetes.String(),
		KCP:         cell.KCP.String(),
		Etcd:        cell.Etcd.String(),
		Kine:        cell.Kine.String(),
		Client:      client,
		Settings:    public.Settings(),
		Scenarios:   ids,
		ExercisedBy: exercisedBy(cell, chosen.selected),
		Command:     execCommand,
		Digest:      fmt.Sprintf("sha256:%x", sha256.Sum256(append(definition, execCommand...))),
	}, chosen, nil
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
