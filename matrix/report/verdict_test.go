package report_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestVerdictOfOneCell(t *testing.T) {
	type results = []report.Result
	for name, test := range map[string]struct {
		results      results
		status       report.Outcome
		exit, strict int
		reason       string
	}{
		"a pass":                    {results{passed()}, report.Pass, 0, 0, "1 cell passes"},
		"what does not apply":       {results{passed(), {Outcome: report.Skip, Inapplicable: true}}, report.Pass, 0, 0, "1 cell passes"},
		"any other skip":            {results{passed(), skipped()}, report.Pass, 0, 3, "untested: s/2"},
		"a skip in some repeats":    {results{{Outcome: report.Pass, Expected: true, Repeats: map[report.Outcome]int{report.Pass: 1, report.Skip: 2}}}, report.Pass, 0, 3, "untested: s/1"},
		"a failure beside a skip":   {results{failed(), skipped()}, report.Fail, 1, 1, "1 unexpected failure; a partial run"},
		"a known failure":           {results{passed(), knownFailure()}, report.Fail, 0, 1, "--strict"},
		"an unknown failure":        {results{knownFailure(), failed()}, report.Fail, 1, 1, "1 unexpected failure"},
		"a known issue that passes": {results{unexpectedPass()}, report.Pass, 1, 1, "1 known issue that passed"},
		"an error":                  {results{passed(), errored()}, report.Error, 3, 3, "could not be run or judged"},
		"an error marked expected":  {results{passed(), {Outcome: report.Error, Expected: true}}, report.Error, 3, 3, "could not be run"},
		"a failure beside an error": {results{failed(), errored()}, report.Error, 1, 1, "1 unexpected failure; 1 cell could not"},
		"a known failure and error": {results{knownFailure(), errored()}, report.Error, 3, 1, "could not be run"},
		"only skips":                {results{skipped()}, report.Error, 3, 3, "could not be run"},
		"no results":                {nil, report.Error, 3, 3, "could not be run"},
		"a result with no outcome":  {results{passed(), {Expected: true}}, report.Error, 3, 3, "could not be run"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r := reportOf(cellOf("a", test.results...))
			g.Expect(r.Cells[0].Status).To(Equal(test.status))
			g.Expect(r.Verdict(false).ExitStatus).To(Equal(test.exit))
			g.Expect(r.Verdict(false).Reason).To(ContainSubstring(test.reason))
			g.Expect(r.Verdict(true).ExitStatus).To(Equal(test.strict))
		})
	}
}

func TestNothingPassesByBeingLeftOut(t *testing.T) {
	a, b := cellOf("a", passed(), passed()), cellOf("b", passed())
	crashed := a
	crashed.Problem, crashed.Status = "etcd died", report.Pass
	for name, test := range map[string]struct {
		report report.Report
		reason string
	}{
		"a cell":            {report.New(planOf(a, b), a), "1 planned cell is missing"},
		"a scenario":        {report.New(planOf(a), cellOf("a", passed())), "1 cell could not be run or judged"},
		"the end of a cell": {reportOf(crashed), "1 cell could not be run or judged"},
		"everything":        {reportOf(a).Only(), "no cell was run"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(test.report.Verdict(false)).To(Equal(report.Verdict{ExitStatus: 3, Reason: test.reason}))
			g.Expect(test.report.Gaps()).To(ContainElement(test.reason))
		})
	}
}

func TestACheckCountsEveryFailure(t *testing.T) {
	r := reportOf(cellOf("a", knownFailure(), failed()))
	r.Plan.Kind = report.KindCheck
	NewWithT(t).Expect(r.Verdict(false)).To(Equal(report.Verdict{ExitStatus: 1, Reason: "2 failures"}))
}

func TestACheckCallsItsCellsClusters(t *testing.T) {
	a, b := cellOf("a", report.Result{Outcome: report.Skip, Resource: "a cell of"}), cellOf("b", passed())
	plan := planOf(a, b)
	plan.Kind = report.KindCheck
	NewWithT(t).Expect(report.New(plan, a).Verdict(false).Reason).To(Equal(
		"1 cluster could not be run or judged; 1 planned cluster is missing; a partial run, asked for but untested: s/1 a cell of"))
}

func TestAShardIsJudgedOnItsOwnCellsButIsNoQualification(t *testing.T) {
	g := NewWithT(t)
	a, b := cellOf("a", passed()), cellOf("b", passed())
	shard := report.New(planOf(a, b), a).Only("a")
	g.Expect(shard.Verdict(true).ExitStatus).To(BeZero())
	g.Expect(shard.Gaps()).To(ConsistOf("this report holds 1 of the 2 planned cells"))
	g.Expect(reportOf(a, b).Gaps()).To(BeEmpty())
}

func TestExitStatusOfAnyReport(t *testing.T) {
	g := NewWithT(t)
	for seed := range 500 {
		cells := anyCells().Example(seed)
		is := func(kinds ...report.Result) func(report.Cell) bool {
			return func(cell report.Cell) bool {
				return slices.ContainsFunc(cell.Results, func(r report.Result) bool {
					return slices.ContainsFunc(kinds, func(kind report.Result) bool { return r.Outcome == kind.Outcome && r.Expected == kind.Expected })
				})
			}
		}
		showsNothing := func(cell report.Cell) bool { return !is(passed(), knownFailure())(cell) }
		want := 0
		switch {
		case slices.ContainsFunc(cells, is(failed(), unexpectedPass())):
			want = 1
		case slices.ContainsFunc(cells, is(errored())), slices.ContainsFunc(cells, showsNothing):
			want = 3
		}
		g.Expect(reportOf(cells...).Verdict(false).ExitStatus).To(Equal(want), "seed %d", seed)
		if slices.ContainsFunc(cells, is(knownFailure())) {
			want = 1
		} else if want == 0 && slices.ContainsFunc(cells, is(skipped())) {
			want = 3
		}
		g.Expect(reportOf(cells...).Verdict(true).ExitStatus).To(Equal(want), "seed %d, strict", seed)
	}
}

func TestASettingIsUntestedUnlessOneOfItsScenariosRan(t *testing.T) {
	g := NewWithT(t)
	cell := cellOf("a", passed(), report.Result{Outcome: report.Skip, Inapplicable: true})
	plan := planOf(cell)
	plan.Cells[0].ExercisedBy = map[report.Setting][]report.ScenarioID{"none": {}, "ran": {"s/1", "s/2"}, "skipped": {"s/2"}}
	r := report.New(plan, cell)
	g.Expect(r.Cells[0].Untested).To(HaveExactElements(
		And(HaveField("Setting", report.Setting("none")), HaveField("Reason", ContainSubstring("no scenario"))),
		And(HaveField("Setting", report.Setting("skipped")), HaveField("Reason", ContainSubstring("was skipped"))),
	))
	g.Expect(r.Gaps()).To(ConsistOf("asked for but untested: none, skipped"))
	g.Expect(r.Verdict(true).ExitStatus).To(Equal(3))
}
