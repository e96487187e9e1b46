package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
)

// judgeFleet judges a cluster for each list of results, named a, b and so on, and gives them all in one list.
func judgeFleet(known []matrix.KnownIssue, clusters ...[]report.Result) (all []report.Result) {
	live := &Live{fleet: &check.Fleet{KnownIssues: known}}
	var cells []report.Cell
	for i, results := range clusters {
		planned := report.PlannedCell{Name: string(rune('a' + i)), Scenarios: []report.ScenarioID{stream}}
		live.Plan.Cells = append(live.Plan.Cells, planned)
		cells = append(cells, judgeCell(&liveCell{Live: live, planned: planned}, report.Cell{Results: results}))
	}
	live.judgeTogether(cells)
	for _, cell := range cells {
		all = append(all, cell.Results...)
	}
	return all
}

func TestInAFleetAPassIsNewsOnlyIfItsIssueShowsNowhere(t *testing.T) {
	type results = []report.Result
	pass, lost, errored := ran(report.Pass, ""), ran(report.Fail, "lost-event"), ran(report.Error, "")
	for name, test := range map[string]struct {
		context  string
		clusters []results
		expected []bool
	}{
		"it shows in another cluster":   {"", []results{{pass}, {lost}}, []bool{true, true}},
		"it shows on another resource":  {"", []results{{pass, lost}}, []bool{true, true}},
		"it shows nowhere":              {"", []results{{pass}, {pass}}, []bool{false, true}},
		"it may be behind an error":     {"", []results{{pass}, {errored}}, []bool{true, false}},
		"another violation shows":       {"", []results{{pass}, {ran(report.Fail, "slow-list")}}, []bool{false, false}},
		"it has moved from its context": {"b", []results{{lost}, {pass}}, []bool{false, false}},
	} {
		var expected []bool
		for _, result := range judgeFleet([]matrix.KnownIssue{{Scenario: string(stream), Violation: "lost-event", Context: test.context}}, test.clusters...) {
			expected = append(expected, result.Expected)
		}
		NewWithT(t).Expect(expected).To(Equal(test.expected), name)
	}
}

func TestAKnownFailureHidesNoNewOneAtAnotherAPIServer(t *testing.T) {
	g := NewWithT(t)
	judged := func(violations ...string) []report.Result {
		var known []matrix.KnownIssue
		for _, violation := range violations {
			known = append(known, matrix.KnownIssue{Scenario: string(stream), Violation: violation})
		}
		first := ran(report.Fail, "slow-list")
		first.Resource, first.Elsewhere = "pods", []report.Result{ran(report.Fail, "no-end-marker")}
		return judgeFleet(known, []report.Result{first, ran(report.Pass, "")})
	}
	news := func(violation report.Violation) OmegaMatcher {
		return HaveExactElements(And(HaveField("Violation", violation), HaveField("Resource", "pods"), HaveField("Expected", false)), HaveField("Expected", true))
	}
	g.Expect(judged("slow-list")).To(news("no-end-marker"))
	g.Expect(judged("no-end-marker")).To(news("slow-list"))
	g.Expect(judged("slow-list", "no-end-marker")).To(HaveEach(HaveField("Expected", true)))
}

func TestAnIssueIsNotFixedWhileAClusterThatMayShowItIsUnchecked(t *testing.T) {
	plan := report.Plan{Cells: []report.PlannedCell{{Name: "up"}, {Name: "other"}}}
	noResult := []report.Result{{Scenario: stream, Outcome: report.Error, Message: report.NoResult}}
	for name, test := range map[string]struct {
		other   report.Cell
		context string
		fixed   bool
	}{
		"down":                       {report.Cell{Problem: "connection refused", Results: noResult}, "", false},
		"missing":                    {report.Cell{Status: report.Missing}, "", false},
		"an error with no resource":  {report.Cell{Results: []report.Result{ran(report.Error, "")}}, "", false},
		"down, but not of the issue": {report.Cell{Problem: "connection refused", Results: noResult}, "up", true},
	} {
		pass := ran(report.Pass, "")
		pass.Resource = "pods"
		issue := matrix.KnownIssue{Scenario: string(stream), Violation: "lost-event", Resource: "pods", Context: test.context}
		changed := markFixed([]matrix.KnownIssue{issue}, plan, []report.Cell{{Results: []report.Result{pass}}, test.other})
		NewWithT(t).Expect(len(changed) > 0).To(Equal(test.fixed), name)
	}
}
