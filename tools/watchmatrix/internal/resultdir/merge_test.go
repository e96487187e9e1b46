package resultdir_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

func mergeInto(g Gomega, out string, paths ...string) []report.Outcome {
	dir, merged, err := resultdir.MergeInto(out, paths...)
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	stored, err := report.ReadParts("", out)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Join(stored[:1])).To(Equal(merged))
	return statuses(merged)
}

func TestMergeIntoOneOfThePartsKeepsItsLogs(t *testing.T) {
	g := NewWithT(t)
	a, b := cellOf("a", report.Pass), cellOf("b", report.Fail)
	first, second := store(g, t.TempDir(), planOf(a, b), a), store(g, t.TempDir(), planOf(a, b), b)
	log := filepath.Join(second, "logs", "b", "etcd.log")
	write(g, log, "ready")
	g.Expect(mergeInto(g, second, first, second)).To(HaveExactElements(report.Pass, report.Fail))
	g.Expect(log).To(BeARegularFile())
}

func TestMergeNeverTakesItsOwnEarlierOutputForAPart(t *testing.T) {
	a, b := cellOf("a", report.Error), cellOf("b", report.Pass)
	for _, out := range []string{".", "merged", "../elsewhere"} {
		g, root := NewWithT(t), filepath.Join(t.TempDir(), "parts")
		store(g, filepath.Join(root, "1"), planOf(a, b), a)
		store(g, filepath.Join(root, "2"), planOf(a, b), b)
		g.Expect(mergeInto(g, filepath.Join(root, out), root)).To(HaveExactElements(report.Error, report.Pass))

		store(g, filepath.Join(root, "1"), planOf(a, b), cellOf("a", report.Pass))
		g.Expect(os.RemoveAll(filepath.Join(root, "2"))).To(Succeed())
		g.Expect(mergeInto(g, filepath.Join(root, out), root)).To(HaveExactElements(report.Pass, report.Missing), out)
	}
}

func TestAMergeCanBeAddedTo(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	a, b := cellOf("a", report.Pass), cellOf("b", report.Pass)
	mergeInto(g, out, store(g, t.TempDir(), planOf(a, b), a))
	g.Expect(mergeInto(g, out, out, store(g, t.TempDir(), planOf(a, b), b))).To(HaveExactElements(report.Pass, report.Pass))
}

func TestARefusedMergeWritesNothing(t *testing.T) {
	g, out := NewWithT(t), filepath.Join(t.TempDir(), "out")
	a, b := cellOf("a", report.Pass), cellOf("b", report.Pass)
	_, _, err := resultdir.MergeInto(out, store(g, t.TempDir(), planOf(a), a), store(g, t.TempDir(), planOf(b), b))
	g.Expect(err).To(And(MatchError(resultdir.ErrRefused), MatchError(ContainSubstring("different plans"))))
	g.Expect(out).NotTo(BeAnExistingFile())
}
