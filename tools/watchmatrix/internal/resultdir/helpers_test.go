package resultdir_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

func cellOf(id report.CellID, outcome report.Outcome) report.Cell {
	return report.Cell{ID: id, Results: []report.Result{{Scenario: "s/1", Outcome: outcome}}}
}

func planOf(cells ...report.Cell) report.Plan {
	plan := report.Plan{Kind: report.KindRun}
	for _, cell := range cells {
		plan.Cells = append(plan.Cells, report.PlannedCell{ID: cell.ID})
	}
	return plan
}

func store(g Gomega, path string, plan report.Plan, cells ...report.Cell) string {
	dir, err := resultdir.Create(path, plan)
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	for _, cell := range cells {
		g.Expect(dir.WriteCell(cell)).To(Succeed())
	}
	return path
}

func write(g Gomega, path, text string) {
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
}

func statuses(r report.Report) (all []report.Outcome) {
	for _, cell := range r.Cells {
		all = append(all, cell.Status)
	}
	return all
}
