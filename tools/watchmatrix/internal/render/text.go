package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Text writes the report for a terminal: the causes, the grid, and a last line that accounts for the exit status.
func Text(w io.Writer, r report.Report, options Options) error {
	v := newView(r, options)
	t := &terminal{color: options.Color}
	if v.IsCheck() {
		t.line(t.paint(v.Tone(), Clean(v.Headline())))
		t.line()
	}
	for _, cell := range v.Cells {
		t.forecast(cell)
	}
	if len(v.Gaps) > 0 {
		t.line(t.paint(report.Error, v.Caveat()+":"), " ", Clean(strings.Join(v.Gaps, "; ")))
		t.line()
	}
	// A run is read from its end, and a check from its first screen.
	findings := slices.Concat(v.Skips, v.Findings)
	if v.IsCheck() {
		findings = slices.Concat(v.Findings, v.Skips)
	}
	for _, f := range findings {
		t.finding(f)
		t.line()
	}
	for _, cell := range v.Cells {
		t.observations(cell)
		if len(v.Cells) == 1 || cell.Status != report.Pass {
			t.answers(cell)
		}
		t.seeds(cell)
		t.repeats(cell)
		t.retries(cell)
	}
	if v.Baseline != nil {
		t.baseline(*v.Baseline)
	}
	if v.IsCheck() {
		for _, cell := range v.Cells {
			t.line(t.paint(cell.Tone(), cell.Badge()), "  ", Clean(words("  ", cell.Label(), bracketed(cell.Tally()))))
		}
	} else {
		t.grid(v.Grid)
		for _, g := range v.Clients {
			t.clients(g)
		}
	}
	t.line(t.paint(v.Tone(), v.Conclusion()+":"), " ", Clean(v.Verdict.Reason))
	if _, err := io.WriteString(w, t.String()); err != nil {
		return fmt.Errorf("printing the report: %w", err)
	}
	return nil
}

type terminal struct {
	strings.Builder
	color bool
}

func (t *terminal) line(parts ...string) {
	t.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// block prints text behind a label, and its further lines below the first.
func (t *terminal) block(label, text string) {
	for _, line := range cleanLines(text) {
		t.line(label, line)
		label = strings.Repeat(" ", len(label))
	}
}

func (t *terminal) paint(outcome report.Outcome, text string) string {
	if !t.color {
		return text
	}
	code := "33"
	switch outcome {
	case report.Pass:
		code = "32"
	case report.Fail:
		code = "31"
	case report.Skip:
		code = "36"
	}
	return "\x1b[1;" + code + "m" + text + "\x1b[0m"
}

func (t *terminal) finding(f finding) {
	t.line(t.paint(f.Outcome, f.Badge()), "  ", Clean(words("  ", f.Headline(), f.violation(), bracketed(f.Mark()))))
	t.findingBody(f)
}

func (t *terminal) findingBody(f finding) {
	severalCells, severalSymptoms := len(cellsOf(f.Results)) > 1, len(f.Symptoms) > 1
	for _, s := range f.Symptoms {
		indent := "  "
		if severalSymptoms {
			mark := ""
			if s.Mark() != f.Mark() {
				mark = s.Mark()
			}
			t.block(indent, words("  ", string(s.Scenario), string(s.Violation), bracketed(mark)))
			indent = "    "
		}
		if severalCells {
			for _, where := range s.Where() {
				t.line(indent, "in ", Clean(where))
			}
		} else {
			t.block(indent, s.Runs())
		}
		for _, line := range apiLines("on ", s.APIs()) {
			t.line(indent, Clean(line))
		}
		if !severalSymptoms || !f.sharesMessage() {
			t.block(indent, Clean(s.Request()))
			t.block(indent, s.Message)
			for _, line := range s.clientTimeline() {
				t.line(indent, line)
			}
		}
	}
	if severalSymptoms && f.sharesMessage() {
		t.block("  ", f.Results[0].Message)
	}
	if f.Outcome == report.Skip {
		return
	}
	for _, note := range f.locatorNotes() {
		t.block("  note    ", note)
	}
	t.block("  where   ", f.Component)
	t.block("  cause   ", f.Cause)
	for _, remedy := range f.Remedies {
		t.block("  fix     ", remedy)
	}
	for _, known := range f.KnownAs {
		t.block("  known   ", known)
	}
	for _, link := range f.Links {
		t.block("  see     ", Clean(link))
	}
	t.block("  rerun   ", f.Rerun())
}

func (t *terminal) answers(cell *cellView) {
	answers := cell.Answers()
	if len(answers) == 0 {
		return
	}
	t.line("How the resources of ", Clean(cell.Label()), " answered")
	for _, a := range answers {
		t.line("  ", t.paint(a.Outcome, fmt.Sprintf("%4d", a.Count)), "  ", Clean(a.How))
		lines := []string{a.APISummary()}
		// The findings above have named the resources that failed.
		if a.Outcome == report.Pass && cell.IsNotable(a) {
			lines = apiLines("", a.APIs)
		}
		for _, line := range lines {
			t.line("        ", Clean(line))
		}
	}
	t.line()
}

func (t *terminal) repeats(cell *cellView) {
	repeated := xslices.Filter(cell.Results, func(r resultView) bool { return len(r.Repeats) > 0 })
	if len(repeated) == 0 {
		return
	}
	t.line("Repeats in ", Clean(cell.Label()))
	for _, group := range xslices.GroupBy(repeated, resultView.Runs) {
		t.line("  ", group[0].Runs(), ": ", Clean(firstFew(xslices.Distinct(group, resultView.Name), 3)))
	}
	t.line()
}

func (t *terminal) baseline(b baselineView) {
	t.line("Since the baseline ", bracketed(Clean(b.Source)))
	if len(b.Groups) == 0 {
		t.line("  nothing changed")
	}
	for _, group := range b.Groups {
		t.line("  ", t.paint(group.Tone, group.Title))
		for _, line := range group.Lines {
			t.line("    ", Clean(line))
		}
	}
	t.line()
}

// entry is one field of the printed grid.
type entry struct {
	text string
	tone report.Outcome
}

func (t *terminal) grid(g grid) {
	if len(g.Rows) == 0 {
		return
	}
	header := []entry{{}}
	for _, column := range g.Columns {
		header = append(header, entry{text: Clean(column)})
	}
	table := [][]entry{header}
	for _, row := range g.Rows {
		statuses, watchLists := []entry{{text: Clean(row.Label())}}, []entry{{text: "  WatchList"}}
		asked := false
		for _, cell := range row.Cells {
			status, watchList := entry{text: "-"}, entry{}
			if cell != nil {
				status, watchList = entry{words(", ", cell.Badge(), cell.Skipped()), cell.Tone()}, entry{text: cell.WatchList()}
			}
			asked = asked || watchList.text != ""
			statuses, watchLists = append(statuses, status), append(watchLists, watchList)
		}
		if table = append(table, statuses); asked {
			table = append(table, watchLists)
		}
	}
	t.table(table)
	t.line()
}

// table aligns by hand, as text/tabwriter would count colour codes as width.
func (t *terminal) table(rows [][]entry) {
	const gap = 3
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, e := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(e.text))
		}
	}
	for _, row := range rows {
		var parts []string
		for i, e := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(e.text)+gap)
			if e.tone != "" {
				e.text = t.paint(e.tone, e.text)
			}
			parts = append(parts, e.text, padding)
		}
		t.line(parts...)
	}
}
