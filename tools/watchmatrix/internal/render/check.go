package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// checkHeadline answers the operator's question: of the upgrade if that was asked, and of today.
func (v view) checkHeadline() string {
	return words(" ", v.forecastHeadline(), v.todayHeadline())
}

// clustersWhere names the cells for which a thing holds, or is empty.
func (v view) clustersWhere(holds func(*cellView) bool) string {
	cells := xslices.Filter(v.Cells, holds)
	names := firstFew(xslices.Distinct(cells, (*cellView).clusterName), 3)
	switch {
	case len(cells) == 0 || len(v.Cells) == 1:
		return names
	case len(cells) == len(v.Cells):
		return fmt.Sprintf("all %d clusters", len(cells))
	}
	return fmt.Sprintf("%d of %d clusters (%s)", len(cells), len(v.Cells), names)
}

func (c *cellView) clusterName() string { return cmp.Or(c.name(), "the cluster") }

func (v view) forecastHeadline() string {
	asked := slices.IndexFunc(v.Cells, func(c *cellView) bool { return c.Forecast != nil })
	if asked < 0 {
		return ""
	}
	where := func(verdict report.Outlook) string {
		return v.clustersWhere(func(c *cellView) bool { return c.Forecast != nil && c.Forecast.Verdict == verdict })
	}
	return "Forecast for the upgrade to " + v.Cells[asked].Forecast.To + ": " + words("; ",
		prefixed("it BREAKS watches on ", where(report.Breaks)),
		prefixed("not known for ", where(report.Unknown)),
		prefixed("safe for LIST and WATCH on ", where(report.Safe))) + "."
}

func (v view) todayHeadline() string {
	news := func(c *cellView) bool {
		return slices.ContainsFunc(c.Results, func(r resultView) bool { return r.Outcome == report.Fail && !r.Expected })
	}
	is := func(status report.Outcome, untested bool) func(*cellView) bool {
		return func(c *cellView) bool { return c.Status == status && (len(c.Untested) > 0) == untested }
	}
	clauses := words("; ",
		prefixed("are BROKEN on ", v.clustersWhere(news)),
		prefixed("fail only with known issues on ", v.clustersWhere(func(c *cellView) bool { return c.Status == report.Fail && !news(c) })),
		prefixed("could not be judged on ", v.clustersWhere(func(c *cellView) bool { return c.Status != report.Pass && c.Status != report.Fail && !news(c) })),
		prefixed("work where they could be checked on ", v.clustersWhere(is(report.Pass, true))),
		prefixed("work on ", v.clustersWhere(is(report.Pass, false))))
	return "Today, LIST and WATCH " + clauses + "."
}

// Observations are what the read-only scenarios of a check found out about the cluster.
func (c *cellView) Observations() (notes []string) {
	for _, r := range c.Results {
		scenario, _ := r.definition()
		isAboutCluster := scenario.Cost == scenarios.CostIdles || scenario.Requires(scenarios.CapabilityLive) && r.Resource == ""
		if c.inCheck && r.Outcome == report.Pass && isAboutCluster {
			notes = append(notes, r.Notes...)
		}
	}
	return notes
}

// componentForecast is a cell's forecast for one component.
type componentForecast struct{ report.Prospect }

func (c *cellView) ComponentForecasts() []componentForecast {
	if c.Forecast == nil {
		return nil
	}
	return xslices.Map(c.Forecast.Prospects, func(p report.Prospect) componentForecast { return componentForecast{p} })
}

// ForecastTitle labels the forecast as one.
func (c *cellView) ForecastTitle() string {
	return fmt.Sprintf("Forecast for %s at Kubernetes %s with its default feature gates, which was not run: %s", c.clusterName(), c.Forecast.To, c.Forecast.Verdict)
}

func (p componentForecast) Badge() string { return strings.ToUpper(string(p.Verdict)) }

func (p componentForecast) Tone() report.Outcome {
	switch p.Verdict {
	case report.Safe:
		return report.Pass
	case report.Breaks:
		return report.Fail
	default:
		return report.Error
	}
}

func (p componentForecast) Text() string { return words(": ", string(p.Part), p.Reason) }

// forecastTrouble is the forecast as plain text, unless it is safe.
func (c *cellView) forecastTrouble() string {
	if c.Forecast == nil || c.Forecast.Verdict == report.Safe {
		return ""
	}
	var t terminal
	t.forecast(c)
	return t.String()
}

func (t *terminal) forecast(cell *cellView) {
	if cell.Forecast == nil {
		return
	}
	t.line(Clean(cell.ForecastTitle()))
	for _, p := range cell.ComponentForecasts() {
		t.line("  ", t.paint(p.Tone(), fmt.Sprintf("%-7s", Clean(p.Badge()))), " ", Clean(p.Text()))
		t.block("    fix   ", p.Remedy)
	}
	for n, step := range cell.Forecast.Steps {
		t.block(fmt.Sprintf("  step %-2d ", n+1), step.Action)
		t.block("    why   ", step.Reason)
	}
	t.line()
}

func (t *terminal) observations(cell *cellView) {
	if notes := cell.Observations(); len(notes) > 0 {
		t.line("Seen on ", Clean(cell.Label()))
		for _, note := range notes {
			t.block("  ", note)
		}
		t.line()
	}
}

func (m *markdown) forecast(cell *cellView) {
	if cell.Forecast == nil {
		return
	}
	m.paragraph("## ", prose(cell.ForecastTitle()))
	m.header("Verdict", "Why", "Fix")
	for _, p := range cell.ComponentForecasts() {
		m.row(emoji(p.Tone())+" "+prose(p.Badge()), prose(p.Text()), prose(p.Remedy))
	}
	m.WriteString("\n")
	if len(cell.Forecast.Steps) == 0 {
		return
	}
	m.header("Step", "What to do", "Why")
	for n, step := range cell.Forecast.Steps {
		m.row(fmt.Sprint(n+1), prose(step.Action), prose(step.Reason))
	}
	m.WriteString("\n")
}
