package report_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestARerunRemovesItsOwnFilesAndNothingElse(t *testing.T) {
	g := NewWithT(t)
	a, b := cellOf("a", passed()), cellOf("b", passed())
	path := store(g, t.TempDir(), planOf(a, b), a, b)
	ours := []string{report.HTMLFile, "logs/b/etcd.log"}
	theirs := []string{"notes.txt", "cells/mine.json", "logs/mine/build.log"}
	for _, name := range append(ours, theirs...) {
		write(g, filepath.Join(path, name), report.Signature)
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
	for _, name := range []string{report.JUnitFile, report.JSONFile, "plan.json", "cells/a.json"} {
		g, path := NewWithT(t), t.TempDir()
		write(g, filepath.Join(path, name), "{}")
		_, err := report.Create(path, planOf(cellOf("a", passed())))
		g.Expect(err).To(And(MatchError(report.ErrRefused), MatchError(ContainSubstring(name))))
		g.Expect(read(g, filepath.Join(path, name))).To(Equal("{}"))
	}
}

func TestOneRunAtATimeWritesToAFolder(t *testing.T) {
	g, path, plan := NewWithT(t), t.TempDir(), planOf(cellOf("a", passed()))
	dir, err := report.Create(path, plan)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Create(path, plan)).Error().To(MatchError(ContainSubstring("another run is writing to " + path)))
	g.Expect(dir.Close()).To(Succeed())
	store(g, path, plan)
}

func TestResume(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "new")
	a, b, c := cellOf("a", failed()), cellOf("b", errored()), cellOf("c", passed())
	resume := func(cells ...report.Cell) []report.Outcome {
		dir, err := report.Resume(path, planOf(a, b, c))
		g.Expect(err).NotTo(HaveOccurred())
		defer dir.Close()
		for _, cell := range cells {
			g.Expect(dir.WriteCell(cell)).To(Succeed())
		}
		r, err := dir.Read()
		g.Expect(err).NotTo(HaveOccurred())
		return statuses(r)
	}
	g.Expect(resume(a, b)).To(HaveExactElements(report.Fail, report.Error, report.Missing))

	write(g, filepath.Join(path, report.JSONFile), report.Signature)
	g.Expect(resume(cellOf("b", passed()), c)).To(HaveExactElements(report.Fail, report.Pass, report.Pass))
	g.Expect(filepath.Join(path, report.JSONFile)).NotTo(BeAnExistingFile(), "it would be out of date")

	g.Expect(report.Resume(path, planOf(a, b))).Error().To(MatchError(ContainSubstring(`different plan (only one has the cell "c")`)))
	g.Expect(resume()).To(HaveExactElements(report.Fail, report.Pass, report.Pass))
}

func TestWriteCellRefusesWhatCouldNotBeReadBack(t *testing.T) {
	g := NewWithT(t)
	dir, err := report.Create(t.TempDir(), planOf(cellOf("a", passed())))
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	g.Expect(dir.WriteCell(cellOf("b", passed()))).To(MatchError(ContainSubstring(`"b" is not in the plan`)))
	g.Expect(dir.WriteCell(cellOf("a", report.Result{}))).To(MatchError(ContainSubstring("unknown outcome")))
}
