package report_test

import (
	"encoding/json"
	"os"
	"path/filepath"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// The results of these tests: one of each kind that a verdict tells apart.
func passed() report.Result  { return report.Result{Outcome: report.Pass, Expected: true} }
func skipped() report.Result { return report.Result{Outcome: report.Skip, Expected: true} }
func errored() report.Result { return report.Result{Outcome: report.Error} }
func failed() report.Result  { return report.Result{Outcome: report.Fail, Violation: "lost-event"} }

func knownFailure() report.Result {
	result := failed()
	result.Expected, result.KnownIssue = true, &report.KnownIssue{Violation: result.Violation}
	return result
}

func unexpectedPass() report.Result {
	return report.Result{Outcome: report.Pass, KnownIssue: &report.KnownIssue{Violation: "lost-event"}}
}

// cellOf names its results' scenarios s/1, s/2 and so on.
func cellOf(id report.CellID, results ...report.Result) report.Cell {
	cell := report.Cell{ID: id}
	for i, result := range results {
		result.Scenario = report.ScenarioID("s/" + string(rune('1'+i)))
		cell.Results = append(cell.Results, result)
	}
	return cell
}

// planOf plans exactly what the cells hold.
func planOf(cells ...report.Cell) report.Plan {
	plan := report.Plan{Tool: "v1", Kind: report.KindRun}
	for _, cell := range cells {
		planned := report.PlannedCell{ID: cell.ID, Kubernetes: "1.33", Etcd: "3.6"}
		for _, result := range cell.Results {
			planned.Scenarios = append(planned.Scenarios, result.Scenario)
		}
		plan.Cells = append(plan.Cells, planned)
	}
	return plan
}

func reportOf(cells ...report.Cell) report.Report { return report.New(planOf(cells...), cells...) }

// store does in a folder what a run does.
func store(g Gomega, path string, plan report.Plan, cells ...report.Cell) string {
	g.Expect(os.RemoveAll(path)).To(Succeed())
	g.Expect(os.MkdirAll(filepath.Join(path, resultfile.CellsDir), 0o755)).To(Succeed())
	g.Expect(resultfile.Write(filepath.Join(path, resultfile.Plan), &struct {
		resultfile.Header
		Plan report.Plan `json:"plan"`
	}{Plan: plan})).To(Succeed())
	for _, cell := range cells {
		g.Expect(resultfile.Write(resultfile.CellPath(path, cell.ID), &struct {
			resultfile.Header
			report.Cell
		}{resultfile.Header{PlanDigest: plan.Digest()}, cell})).To(Succeed())
	}
	return path
}

func write(g Gomega, path, text string) {
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
}

func read(g Gomega, path string) string {
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func asJSON(g Gomega, r report.Report) string {
	data, err := json.Marshal(r)
	g.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func statuses(r report.Report) (all []report.Outcome) {
	for _, cell := range r.Cells {
		all = append(all, cell.Status)
	}
	return all
}

func anyCells() *rapid.Generator[[]report.Cell] {
	results := rapid.SliceOfN(rapid.SampledFrom([]report.Result{
		passed(), passed(), passed(), knownFailure(), knownFailure(), skipped(), errored(), failed(), unexpectedPass(),
	}), 0, 3)
	return rapid.Custom(func(t *rapid.T) []report.Cell {
		var cells []report.Cell
		for i := range rapid.IntRange(1, 4).Draw(t, "cells") {
			cells = append(cells, cellOf(report.CellID(rune('a'+i)), results.Draw(t, "results")...))
		}
		return cells
	})
}
