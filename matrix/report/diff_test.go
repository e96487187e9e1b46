package report_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestDiffOfOneResult(t *testing.T) {
	otherCode := knownFailure()
	otherCode.Violation = "duplicate-event"
	for name, test := range map[string]struct {
		before, after report.Result
		kind          report.ChangeKind
		exit          int
	}{
		"a pass fails, though it is known": {passed(), knownFailure(), report.NewlyFailing, 1},
		"a skip fails":                     {skipped(), knownFailure(), report.NewlyFailing, 1},
		"an error fails":                   {errored(), knownFailure(), report.NewlyFailing, 1},
		"a failure has another code":       {knownFailure(), otherCode, report.NewlyFailing, 1},
		"a failure passes":                 {failed(), passed(), report.NewlyFixed, 0},
		"a failure is skipped":             {failed(), skipped(), report.Changed, 3},
		"a failure cannot be judged":       {failed(), errored(), report.Changed, 3},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r := reportOf(cellOf("a", passed(), test.after))
			r.Baseline = report.Diff(reportOf(cellOf("a", passed(), test.before)), r)
			g.Expect(r.Baseline.Changes).To(ConsistOf(And(HaveField("Kind", test.kind), HaveField("Scenario", BeEquivalentTo("s/2")))))
			g.Expect(r.Verdict(false).ExitStatus).To(Equal(test.exit))
		})
	}
}

func TestDiffOfWhatCameAndWent(t *testing.T) {
	a, b, c, d := cellOf("a", passed()), cellOf("b", passed()), cellOf("c", knownFailure()), cellOf("d", passed())
	grown := cellOf("a", passed(), passed())
	NewWithT(t).Expect(report.Diff(reportOf(a, b, d), report.New(planOf(grown, c, d), grown, c)).Changes).To(Equal([]report.Change{
		{Kind: report.Added, Cell: "a", Scenario: "s/2", After: report.Pass},
		{Kind: report.Added, Cell: "c", After: report.Fail},
		{Kind: report.Changed, Cell: "d", Before: report.Pass, After: report.Missing},
		{Kind: report.Removed, Cell: "b", Before: report.Pass},
	}))
}

func TestDiffTellsResourcesApart(t *testing.T) {
	sweep := func(pods, nodes report.Result) report.Report {
		pods.Scenario, pods.Resource, nodes.Scenario, nodes.Resource = "sweep", "pods", "sweep", "nodes"
		return reportOf(report.Cell{ID: "cluster", Results: []report.Result{pods, nodes}})
	}
	g := NewWithT(t)
	c := report.Diff(sweep(failed(), passed()), sweep(passed(), failed()))
	g.Expect(c.Of(report.NewlyFixed)).To(ConsistOf(HaveField("Resource", "pods")))
	g.Expect(c.Of(report.NewlyFailing)).To(ConsistOf(HaveField("Resource", "nodes")))
}

func TestDiffOfAnyReportsMirrorsItsReverse(t *testing.T) {
	g := NewWithT(t)
	for seed := range 200 {
		one, other := reportOf(anyCells().Example(2*seed)...), reportOf(anyCells().Example(2*seed+1)...)
		g.Expect(report.Diff(one, one).Changes).To(BeEmpty(), "seed %d", seed)
		forth, back := report.Diff(one, other), report.Diff(other, one)
		g.Expect(forth.Changes).To(HaveLen(len(back.Changes)), "seed %d", seed)
		g.Expect(forth.Of(report.Added)).To(HaveLen(len(back.Of(report.Removed))), "seed %d", seed)
		for _, fixed := range forth.Of(report.NewlyFixed) {
			g.Expect(back.Of(report.NewlyFailing)).To(
				ContainElement(And(HaveField("Cell", fixed.Cell), HaveField("Scenario", fixed.Scenario))), "seed %d", seed)
		}
	}
}
