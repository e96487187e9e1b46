// Package render writes a report for people and for other programs. All formats are drawn from one
// view, which groups and words the results; each format lays it out and escapes it in its own way.
package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Options say how a report is judged and shown.
type Options struct {
	// Strict counts known failures against the run.
	Strict bool
	// Color lets Text use terminal colours.
	Color bool
}

// view holds text as it came: whoever prints a field escapes it.
type view struct {
	Title   string
	Kind    report.Kind
	Strict  bool
	Tool    string
	Started string
	// Gaps are the reasons why this is no qualification.
	Gaps     []string
	Verdict  report.Verdict
	Cells    []*cellView
	Grid     grid
	Clients  []clientGrid
	Findings []finding
	Skips    []finding
	Baseline *baselineView

	catalogue map[report.ScenarioID]scenarios.Scenario
}

func newView(r report.Report, options Options) view {
	v := view{
		Kind:    r.Plan.Kind,
		Strict:  options.Strict || r.Plan.Kind == report.KindCheck && !r.Plan.KnownIssues,
		Tool:    r.Plan.Tool,
		Started: timestamp(r.Started()),
		Gaps:    r.Gaps(),
		Verdict: r.Verdict(options.Strict),

		catalogue: map[report.ScenarioID]scenarios.Scenario{},
	}
	for _, scenario := range scenarios.Catalogue() {
		v.catalogue[scenario.ID] = scenario
	}
	switch {
	case v.IsCheck():
		v.Title = "Cluster check"
	case len(v.Gaps) > 0:
		v.Title = "Partial run"
	default:
		v.Title = "Qualification report"
	}
	var results []resultView
	for i, cell := range r.Cells {
		planned, _ := r.Plan.Cell(cell.ID)
		c := v.newCellView(cell, planned, fmt.Sprintf("cell-%d", i+1))
		v.Cells = append(v.Cells, c)
		results = append(results, c.troubles()...)
	}
	v.Grid = newGrid(xslices.Filter(v.Cells, func(c *cellView) bool { return !c.hasClient() }))
	v.Clients = newClientGrids(v.Cells)
	findings := newFindings(results)
	v.Findings = xslices.Filter(findings, func(f finding) bool { return f.Outcome != report.Skip })
	v.Skips = xslices.Filter(findings, func(f finding) bool { return f.Outcome == report.Skip })
	if r.Baseline != nil {
		v.Baseline = newBaselineView(*r.Baseline)
	}
	return v
}

func (v view) IsCheck() bool { return v.Kind == report.KindCheck }

// Caveat introduces the gaps.
func (v view) Caveat() string {
	if v.IsCheck() {
		return "Partial check"
	}
	return "Partial run, not a qualification"
}

// isPartial holds if nothing went wrong, but something that was asked for is untested.
func (v view) isPartial() bool {
	judged := v.Verdict.ExitStatus != report.ExitUnexpected && !slices.ContainsFunc(v.Cells, func(c *cellView) bool {
		return c.Status == report.Error || c.Status == report.Missing || c.forecastTrouble() != ""
	})
	return judged && slices.ContainsFunc(v.Cells, func(c *cellView) bool { return len(c.Untested) > 0 })
}

// Conclusion names the exit status in a word or two.
func (v view) Conclusion() string {
	switch {
	case v.isPartial():
		return "Partial run"
	case v.Verdict.ExitStatus == report.ExitAsExpected && v.IsCheck() && len(v.Findings) > 0:
		return "Nothing new"
	case v.Verdict.ExitStatus == report.ExitAsExpected && v.IsCheck():
		return "Passed"
	case v.Verdict.ExitStatus == report.ExitAsExpected:
		return "As expected"
	case v.Verdict.ExitStatus == report.ExitUnexpected:
		return "Failed"
	default:
		return "Incomplete"
	}
}

// Tone is the outcome whose colour the verdict takes.
func (v view) Tone() report.Outcome {
	switch {
	case v.Verdict.ExitStatus == report.ExitAsExpected && !v.isPartial():
		return report.Pass
	case v.Verdict.ExitStatus == report.ExitUnexpected:
		return report.Fail
	default:
		return report.Error
	}
}

// Byline says what made the report, and when.
func (v view) Byline() string {
	backends := xslices.Distinct(v.Cells, func(c *cellView) string { return c.Backend })
	return words(" · ", prefixed("watchmatrix ", v.Tool), v.Started, prefixed("backend: ", strings.Join(backends, ", ")))
}
