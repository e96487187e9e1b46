package render

import (
	"cmp"
	"fmt"
	"html"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// markdownSummary is the part of the Markdown report that comes before the cells.
func markdownSummary(v view) string {
	m := &markdown{}
	m.paragraph("# ", v.Title, ": LIST and WATCH")
	if v.IsCheck() {
		m.paragraph("**", prose(v.Headline()), "**")
	}
	if len(v.Gaps) > 0 {
		m.paragraph("> **", v.Caveat(), ":** ", prose(strings.Join(v.Gaps, "; ")))
	}
	m.paragraph("**", v.Conclusion(), ":** ", prose(v.Verdict.Reason), ".")
	if !v.IsCheck() && len(v.Grid.Rows) > 0 {
		m.grid(v.Grid)
	}
	for _, g := range v.Clients {
		m.clients(g)
	}
	for _, cell := range v.Cells {
		m.forecast(cell)
		m.answers(cell)
	}
	m.paragraph(prose(v.Byline()))
	if v.Baseline != nil {
		m.baseline(*v.Baseline)
	}
	m.findings("Causes", v.Findings)
	m.findings("Skipped", v.Skips)
	return m.String()
}

func markdownCells(v view) string {
	m := &markdown{}
	m.paragraph("## Cells")
	for _, cell := range v.Cells {
		m.paragraph("<details><summary>", html.EscapeString(Clean(words(": ", cell.Label(), cell.Badge()))), "</summary>")
		if scenarios := cell.Scenarios(); len(scenarios) > 0 {
			m.header("Scenario", "Outcome", "Remarks")
			for _, r := range scenarios {
				remarks := words("; ", strings.Join(r.Tags(), "; "), r.Message, strings.Join(r.Notes, "; "))
				m.row(prose(r.Name()), prose(r.Badge()), prose(remarks))
			}
			m.WriteString("\n")
		}
		m.resources(cell.Answers())
		for _, fact := range cell.Provenance() {
			m.item(fact.Name, ": ", strings.Join(xslices.Map(fact.Values, code), " "))
		}
		m.paragraph("\n</details>")
	}
	return m.String()
}

type markdown struct{ strings.Builder }

func (m *markdown) paragraph(parts ...string) { m.WriteString(strings.Join(parts, "") + "\n\n") }
func (m *markdown) item(parts ...string)      { m.WriteString("- " + strings.Join(parts, "") + "\n") }
func (m *markdown) row(fields ...string)      { m.WriteString("| " + strings.Join(fields, " | ") + " |\n") }

func (m *markdown) header(fields ...string) {
	m.row(fields...)
	m.WriteString(strings.Repeat("|---", len(fields)) + "|\n")
}

func (m *markdown) grid(g grid) {
	m.header(append([]string{""}, xslices.Map(g.Columns, prose)...)...)
	for _, row := range g.Rows {
		fields := []string{"**" + prose(row.Label()) + "**"}
		for _, cell := range row.Cells {
			field := "–"
			if cell != nil {
				field = words("<br>", emoji(cell.Tone())+" **"+cell.Badge()+"**", prefixed("WatchList ", cell.WatchList()), cell.Skipped())
			}
			fields = append(fields, field)
		}
		m.row(fields...)
	}
	m.WriteString("\n")
}

func emoji(status report.Outcome) string {
	switch status {
	case report.Pass:
		return "✅"
	case report.Fail:
		return "❌"
	default:
		return "⚠️"
	}
}

func (m *markdown) baseline(b baselineView) {
	m.paragraph("## Since the baseline")
	m.paragraph("Baseline: ", prose(b.Source))
	if len(b.Groups) == 0 {
		m.paragraph("Nothing changed.")
	}
	for _, group := range b.Groups {
		m.paragraph("### ", group.Title)
		for _, line := range group.Lines {
			m.item(prose(line))
		}
		m.WriteString("\n")
	}
}

func (m *markdown) findings(title string, findings []finding) {
	if len(findings) > 0 {
		m.paragraph("## ", title)
	}
	for _, f := range findings {
		m.paragraph("### ", prose(f.Badge()+": "+words(" ", f.Title(), bracketed(f.Mark()))))
		m.labelled("Component at fault", prose, f.Component)
		m.labelled("Cause", prose, f.Cause)
		m.labelled("Fix", prose, f.Remedies...)
		m.labelled("Known as", prose, f.KnownAs...)
		m.labelled("See", link, f.Links...)
		for _, s := range f.Symptoms {
			where := s.Runs()
			if len(cellsOf(f.Results)) > 1 {
				where = "in " + strings.Join(s.Where(), "; ")
			}
			remarks := prose(words(" ", bracketed(words("; ", string(s.Violation), s.Mark())), where))
			m.item(words(" ", cmp.Or(code(string(s.Scenario)), "the whole cell"), remarks))
			details := nonEmpty(code(s.Request()), prose(s.Message))
			for _, detail := range append(details, xslices.Map(apiLines("on ", s.APIs()), prose)...) {
				m.WriteString("  - " + detail + "\n")
			}
			for _, line := range s.clientTimeline() {
				m.WriteString("    - " + code(strings.TrimSpace(line)) + "\n")
			}
		}
		m.WriteString("\n")
		m.labelled("Rerun", code, f.Rerun())
	}
}

func (m *markdown) labelled(label string, format func(string) string, values ...string) {
	for _, value := range nonEmpty(values...) {
		m.paragraph("**", label, ":** ", format(value))
	}
}

func (m *markdown) answers(cell *cellView) {
	answers := cell.Answers()
	if len(answers) == 0 {
		return
	}
	m.paragraph("## How the resources of ", prose(cell.Label()), " answered")
	m.header("Answer", "Resources", "By APIService")
	for _, a := range answers {
		where := a.APISummary()
		if cell.IsNotable(a) {
			where = strings.Join(apiLines("", a.APIs), "\n")
		}
		m.row(prose(a.How), fmt.Sprint(a.Count), prose(where))
	}
	m.WriteString("\n")
}

func (m *markdown) resources(answers []answer) {
	if len(answers) == 0 {
		return
	}
	m.header("Answer", "APIService", "Resources")
	for _, a := range answers {
		for _, api := range a.APIs {
			m.row(prose(a.How), prose(api.Name), prose(strings.Join(api.Resources(), ", ")))
		}
	}
	m.WriteString("\n")
}
