package render_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

func TestProgramsAreShownAgainstScenarios(t *testing.T) {
	g := NewWithT(t)
	const hostile = "<script>alert(1)</script>\x1b[2J"
	looping := report.Result{
		Scenario: "client/expired", Outcome: report.Fail, Violation: "hot-loop", Part: report.RoleClient, Belief: report.BeliefNotJudged,
		Cause: "it loops", Remedy: "a correct client lists again", Evidence: &report.Evidence{Timeline: []report.Moment{
			{Kind: report.MomentFault, Text: "its version expires"},
			{AtMS: 1200, Kind: report.MomentOutput, Text: "Traceback " + hostile},
		}},
	}
	unasked := report.Result{Scenario: "client/no-streaming", Outcome: report.Skip, Expected: true, Inapplicable: true}
	correct := pass("client/expired")
	correct.Belief = report.BeliefFromEvents
	first, second := cellOf("1.35", "3.6", looping, unasked), cellOf("1.35", "3.6", correct, pass("client/no-streaming"))
	second.ID += "_second"
	rep := reportOf(first, second)
	rep.Plan.Cells[0].Client, rep.Plan.Cells[1].Client = "python", "client-go"

	out := renderAll(t, rep, render.Options{})
	for _, text := range []string{"its version expires", "Traceback", "a correct client lists again", "not judged: only the wire"} {
		expectEverywhere(g, out, text)
	}
	g.Expect(out.text).To(MatchRegexp(`python +client-go\nclient/expired +FAIL hot-loop +PASS\nclient/no-streaming +does not apply +PASS\n`))
	g.Expect(out.markdown).To(ContainSubstring("| client/expired | ❌ FAIL hot-loop | ✅ PASS |"))
	g.Expect(out.html).To(And(ContainSubstring(`<table class="grid clients">`), Not(ContainSubstring("<script>"))))
	g.Expect(out.text).NotTo(ContainSubstring("\x1b"))
}
