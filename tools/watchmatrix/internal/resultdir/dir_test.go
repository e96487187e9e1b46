package resultdir_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

func TestARerunRemovesItsOwnFilesAndNothingElse(t *testing.T) {
	g := NewWithT(t)
	a, b := cellOf("a", report.Pass), cellOf("b", report.Pass)
	path := store(g, t.TempDir(), planOf(a, b), a, b)
	ours := []string{resultfile.HTML, "logs/b/etcd.log"}
	theirs := []string{"notes.txt", "cells/mine.json", "logs/mine/build.log"}
	for _, name := range append(ours, theirs...) {
		write(g, filepath.Join(path, name), resultfile.Signature)
	}

	store(g, path, planOf(a))
	g.Expect(report.Merge(path)).To(WithTransform(statuses, ConsistOf(report.Missing)))
	for _, name := range append(ours, "cells/a.json", "cells/b.json") {
		g.Expect(filepath.Join(path, name)).NotTo(BeAnExistingFile())
	}
	for _, name := range theirs {
		g.Expect(filepath.Join(path, name)).To(BeARegularFile())
	}
}

func TestCreateRefusesToOverwriteAnotherProgramsFile(t *testing.T) {
	for _, name := range []string{resultfile.JUnit, resultfile.JSON, "plan.json", "cells/a.json"} {
		g, path := NewWithT(t), t.TempDir()
		write(g, filepath.Join(path, name), "{}")
		_, err := resultdir.Create(path, planOf(cellOf("a", report.Pass)))
		g.Expect(err).To(And(MatchError(resultdir.ErrRefused), MatchError(ContainSubstring(name))))
		g.Expect(os.ReadFile(filepath.Join(path, name))).To(BeEquivalentTo("{}"))
	}
}

func TestOneRunAtATimeWritesToAFolder(t *testing.T) {
	g, path, plan := NewWithT(t), t.TempDir(), planOf(cellOf("a", report.Pass))
	dir, err := resultdir.Create(path, plan)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(resultdir.Create(path, plan)).Error().To(MatchError(ContainSubstring("another run is writing to " + path)))
	g.Expect(dir.Close()).To(Succeed())
	store(g, path, plan)
}

func TestResume(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "new")
	a, b, c := cellOf("a", report.Fail), cellOf("b", report.Error), cellOf("c", report.Pass)
	resume := func(stored int, cells ...report.Cell) []report.Outcome {
		dir, err := resultdir.Resume(path, planOf(a, b, c))
		g.Expect(err).NotTo(HaveOccurred())
		defer dir.Close()
		g.Expect(dir.Earlier).To(HaveLen(stored))
		for _, cell := range cells {
			g.Expect(dir.WriteCell(cell)).To(Succeed())
		}
		r, err := report.Merge(path)
		g.Expect(err).NotTo(HaveOccurred())
		return statuses(r)
	}
	g.Expect(resume(0, a, b)).To(HaveExactElements(report.Fail, report.Error, report.Missing))

	write(g, filepath.Join(path, resultfile.JSON), resultfile.Signature)
	g.Expect(resume(2, cellOf("b", report.Pass), c)).To(HaveExactElements(report.Fail, report.Pass, report.Pass))
	g.Expect(filepath.Join(path, resultfile.JSON)).NotTo(BeAnExistingFile(), "it would be out of date")

	g.Expect(resultdir.Resume(path, planOf(a, b))).Error().To(MatchError(ContainSubstring(`different plan (only one has the cell "c")`)))
	g.Expect(resume(3)).To(HaveExactElements(report.Fail, report.Pass, report.Pass))
}

func TestWriteCellRefusesWhatCouldNotBeReadBack(t *testing.T) {
	g := NewWithT(t)
	dir, err := resultdir.Create(t.TempDir(), planOf(cellOf("a", report.Pass)))
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	g.Expect(dir.WriteCell(cellOf("b", report.Pass))).To(MatchError(ContainSubstring(`"b" is not in the plan`)))
	g.Expect(dir.WriteCell(cellOf("a", ""))).To(MatchError(ContainSubstring("unknown outcome")))
}
