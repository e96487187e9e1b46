package render

import (
	"fmt"
	"html"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// markdownSummary is the part of the Markdown report that comes before the cells.
func markdownSummary(v view) string {
	m := &markdown{}
	m.paragraph("# ", v.Title, ": LIST and WATCH")
	if len(v.Gaps) > 0 {
		m.paragraph("> **", v.Caveat(), ":** ", prose(strings.Join(v.Gaps, "; ")))
	}
	m.paragraph("**", v.Conclusion(), ":** ", v.Verdict.Reason, ".")
	m.grid(v.Grid)
	m.paragraph(prose(v.Byline()))
	if v.Baseline != nil {
		m.baseline(*v.Baseline)
	}
	m.findings("Causes", v.Findings)
	for _, cell := range v.Cells {
		m.answers(cell)
	}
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
		for _, fact := range cell.Provenance() {
			var values []string
			for _, value := range fact.Values {
				values = append(values, code(value))
			}
			m.item(fact.Name, ": ", strings.Join(values, " "))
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
	header := []string{""}
	for _, column := range g.Columns {
		header = append(header, prose(column))
	}
	m.header(header...)
	for _, row := range g.Rows {
		fields := []string{"**" + prose(row.Label()) + "**"}
		for _, cell := range row.Cells {
			field := "–"
			if cell != nil {
				field = words("<br>", emoji(cell.Status)+" **"+cell.Badge()+"**", prefixed("WatchList ", cell.WatchList()))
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
		m.paragraph(fmt.Sprintf("### %s (%d)", group.Title, len(group.Lines)))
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
		m.labelled("Cause", prose, f.Cause)
		m.labelled("Fix", prose, f.Remedies...)
		m.labelled("Known as", prose, f.KnownAs...)
		m.labelled("See", link, f.Links...)
		for _, s := range f.Symptoms {
			m.item(words(" ", code(string(s.Scenario)), prose(bracketed(words("; ", string(s.Violation), s.Mark()))),
				"in "+prose(strings.Join(s.Where(), "; "))))
			details := []string{code(s.Request()), prose(s.Message)}
			for _, line := range apiLines(s.APIs()) {
				details = append(details, prose(line))
			}
			for _, detail := range filter(details, func(d string) bool { return d != "" }) {
				m.WriteString("  - " + detail + "\n")
			}
		}
		m.WriteString("\n")
		m.labelled("Rerun", code, f.Rerun())
	}
}

func (m *markdown) labelled(label string, format func(string) string, values ...string) {
	for _, value := range values {
		if value != "" {
			m.paragraph("**", label, ":** ", format(value))
		}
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
		m.row(prose(a.How), fmt.Sprint(a.Count), prose(strings.Join(apiLines(a.APIs), "\n")))
	}
	m.WriteString("\n")
}

// prose escapes text so that it stays text in a paragraph, a heading, a list item or a table.
func prose(text string) string {
	var b strings.Builder
	for n, line := range cleanLines(text) {
		if n > 0 {
			b.WriteString("<br>")
		}
		for i, r := range line {
			switch {
			case strings.ContainsRune("<>&", r):
				b.WriteString(html.EscapeString(string(r)))
			case isMarkup(line, i):
				b.WriteString(`\` + string(r))
			default:
				b.WriteRune(r)
			}
		}
	}
	return b.String()
}

// isMarkup tells whether the byte at i could start some Markdown where it stands.
func isMarkup(line string, i int) bool {
	isAlphanumeric := func(at int) bool {
		return at >= 0 && at < len(line) && strings.IndexByte("0123456789abcdefghijklmnopqrstuvwxyz", line[at]|0x20) >= 0
	}
	switch line[i] {
	case '\\', '`', '*', '[', ']', '|', '~', '#', '$':
		return true
	case '_':
		return !isAlphanumeric(i-1) || !isAlphanumeric(i+1)
	case '-', '+', '=':
		return i == 0
	case '.', ')': // a numbered list, or a bare web address
		return strings.Trim(line[:i], "0123456789") == "" && !isAlphanumeric(i+1) || strings.HasSuffix(line[:i], "www")
	case ':':
		return strings.HasPrefix(line[i:], "://")
	}
	return false
}

func code(text string) string {
	switch text = Clean(text); {
	case text == "":
		return ""
	case strings.ContainsAny(text, "`|<"):
		return "<code>" + prose(text) + "</code>"
	default:
		return "`" + text + "`"
	}
}

func link(address string) string {
	if isWebLink(address) {
		return "<" + address + ">"
	}
	return prose(address)
}
