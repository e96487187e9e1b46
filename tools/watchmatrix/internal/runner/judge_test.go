package runner

import (
	"slices"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

const stream report.ScenarioID = "watchlist/stream"

func ran(outcome report.Outcome, violation report.Violation) report.Result {
	return report.Result{Scenario: stream, Outcome: outcome, Violation: violation, Message: "saw " + string(outcome), DurationMS: 10}
}

func judge(planned []report.ScenarioID, repeat int, runs []report.Result, known []matrix.KnownIssue) ([]report.Result, string) {
	cell := judgeCell(&fakeJob{planned: report.PlannedCell{Scenarios: planned}, repeat: repeat, known: known}, report.Cell{Results: runs})
	return cell.Results, cell.Problem
}

func TestJudge(t *testing.T) {
	pass, skip, errored := ran(report.Pass, ""), ran(report.Skip, ""), ran(report.Error, "")
	lost, repeated := ran(report.Fail, "lost-event"), ran(report.Fail, "repeated-event")
	known := []matrix.KnownIssue{{Scenario: "watchlist/*", Violation: "lost-event"}}
	twoKnown := append(slices.Clone(known), matrix.KnownIssue{Scenario: string(stream), Violation: "repeated-event"})
	elsewhere := []matrix.KnownIssue{{Scenario: "storage/*", Violation: "lost-event"}}

	for name, test := range map[string]struct {
		runs      []report.Result
		unrun     int
		known     []matrix.KnownIssue
		want      report.Result
		expected  bool
		marked    bool
		withDoubt bool
	}{
		"a pass":                            {runs: []report.Result{pass}, want: pass, expected: true},
		"a failure":                         {runs: []report.Result{lost}, want: lost},
		"a known failure":                   {runs: []report.Result{lost}, known: known, want: lost, expected: true, marked: true},
		"a failure with another code":       {runs: []report.Result{repeated}, known: known, want: repeated, marked: true},
		"the first of two known codes":      {runs: []report.Result{lost}, known: twoKnown, want: lost, expected: true, marked: true},
		"the second of two known codes":     {runs: []report.Result{repeated}, known: twoKnown, want: repeated, expected: true, marked: true},
		"a code known for another scenario": {runs: []report.Result{lost}, known: elsewhere, want: lost},
		"a known issue that passes":         {runs: []report.Result{pass}, known: known, want: pass, marked: true},
		"an error with a known code":        {runs: []report.Result{ran(report.Error, "lost-event")}, known: known, want: ran(report.Error, "lost-event")},
		"a known issue that is skipped":     {runs: []report.Result{skip}, known: known, want: skip, expected: true},
		"a scenario that never ran":         {unrun: 1, want: errored},

		"passes only":                        {runs: []report.Result{pass, pass}, want: pass, expected: true},
		"one failure among passes":           {runs: []report.Result{pass, lost, pass}, want: lost},
		"one error among passes":             {runs: []report.Result{pass, errored, pass}, want: errored},
		"a skip beside an unexpected pass":   {runs: []report.Result{skip, pass}, known: known, want: pass, marked: true},
		"passes cut short":                   {runs: []report.Result{pass, pass}, unrun: 1, want: errored},
		"a known failure every time":         {runs: []report.Result{lost, lost}, known: known, want: lost, expected: true, marked: true},
		"a known failure only sometimes":     {runs: []report.Result{lost, pass}, known: known, want: lost, marked: true},
		"a new code among known failures":    {runs: []report.Result{lost, repeated, lost}, known: known, want: repeated, marked: true},
		"an error beside a known failure":    {runs: []report.Result{errored, lost}, known: known, want: lost, expected: true, marked: true, withDoubt: true},
		"known failures that were cut short": {runs: []report.Result{lost}, unrun: 1, known: known, want: lost, expected: true, marked: true, withDoubt: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := gomega.NewWithT(t)
			results, doubts := judge([]report.ScenarioID{stream}, len(test.runs)+test.unrun, test.runs, test.known)
			g.Expect(results).To(gomega.HaveExactElements(gomega.And(
				gomega.HaveField("Outcome", test.want.Outcome),
				gomega.HaveField("Violation", test.want.Violation),
				gomega.HaveField("Expected", test.expected),
			)))
			g.Expect(results[0].KnownIssue != nil).To(gomega.Equal(test.marked), "marked with a known issue")
			g.Expect(len(doubts) > 0).To(gomega.Equal(test.withDoubt), "doubts: %q", doubts)
		})
	}
}

func TestJudgeCountsRepeatsOfScenariosButRunsTheCommandOnce(t *testing.T) {
	g := gomega.NewWithT(t)
	command := report.Result{Scenario: worker.ExecScenario, Outcome: report.Pass}
	results, _ := judge([]report.ScenarioID{stream, worker.ExecScenario}, 3,
		[]report.Result{ran(report.Pass, ""), ran(report.Fail, "lost-event"), ran(report.Pass, ""), command}, nil)

	g.Expect(results[0].Repeats).To(gomega.Equal(map[report.Outcome]int{report.Pass: 2, report.Fail: 1}))
	g.Expect(results[0].Message).To(gomega.Equal("saw fail"))
	g.Expect(results[0].DurationMS).To(gomega.BeEquivalentTo(30))
	g.Expect(results[1].Outcome).To(gomega.Equal(report.Pass))
	g.Expect(results[1].Repeats).To(gomega.BeEmpty())
}

func TestExpectationsFollowWhatWasObserved(t *testing.T) {
	g := gomega.NewWithT(t)
	requested, err := matrix.ParseVersion("3.5")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	onEtcd := func(observed string) []matrix.KnownIssue {
		return matrix.Cell{Etcd: requested}.Expectations(matrix.ObservedIn(report.Environment{Etcd: report.Component{Observed: observed}}))
	}
	g.Expect(onEtcd("3.5.12")).To(gomega.ContainElement(gomega.HaveField("Scenario", "storage/request-progress")))
	g.Expect(onEtcd("3.5.37")).To(gomega.BeEmpty())
	g.Expect(onEtcd("")).To(gomega.BeEmpty())
}
