package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// clientGrid has a column for each program that was tested on the same servers, and a row for each scenario.
type clientGrid struct {
	Servers string
	Cells   []*cellView
	Rows    []clientRow
}

type clientRow struct {
	Scenario report.ScenarioID
	// Results has nil where the scenario was not planned.
	Results []*resultView
}

func (c *cellView) hasClient() bool { return c.Planned.Client != "" }

func newClientGrids(cells []*cellView) (grids []clientGrid) {
	// A cell that never started has only the versions that were asked for.
	type servers struct{ kubernetes, kcp, etcd, kine, name string }
	for _, group := range xslices.GroupBy(xslices.Filter(cells, (*cellView).hasClient), func(c *cellView) servers {
		return servers{c.Planned.Kubernetes, c.Planned.KCP, c.Planned.Etcd, c.Planned.Kine, c.Planned.Name}
	}) {
		bare := *group[0]
		bare.Planned.Client = ""
		g := clientGrid{Servers: bare.Label(), Cells: group}
		for column, cell := range group {
			for _, r := range cell.Results {
				i := slices.IndexFunc(g.Rows, func(row clientRow) bool { return row.Scenario == r.Scenario })
				if i < 0 {
					i, g.Rows = len(g.Rows), append(g.Rows, clientRow{r.Scenario, make([]*resultView, len(group))})
				}
				g.Rows[i].Results[column] = &r
			}
		}
		grids = append(grids, g)
	}
	return grids
}

// Brief is a result's entry in a grid of clients.
func (r resultView) Brief() string {
	switch {
	case r.Outcome == report.Skip && r.Inapplicable:
		return "does not apply"
	case r.Outcome == report.Fail && r.Expected:
		return words(" ", r.Badge(), string(r.Violation), "(known)")
	case r.isUnexpectedPass():
		return r.Badge() + " (unexpected)"
	}
	return words(" ", r.Badge(), string(r.Violation))
}

// StateJudgedBy says how the observed state of the cell's program was judged. Its requests always are.
func (c *cellView) StateJudgedBy() string {
	switch by := xslices.Distinct(c.Results, func(r resultView) report.Belief { return r.Belief }); {
	case slices.Contains(by, report.BeliefCompared) && slices.Contains(by, report.BeliefNotJudged):
		return "judged by its writes, in the controller suite only"
	case slices.Contains(by, report.BeliefVerified):
		return "judged by --verify"
	case slices.Contains(by, report.BeliefFromEvents):
		return "judged by its events"
	case slices.Contains(by, report.BeliefNotJudged):
		return "not judged: only the wire"
	case slices.Contains(by, report.BeliefCompared):
		return "judged by its writes"
	}
	return ""
}

// clientNotes are the notes of a client's scenarios, each given once.
func (c *cellView) clientNotes() (lines []string) {
	type remark struct {
		text     string
		scenario report.ScenarioID
	}
	var all []remark
	for _, r := range c.Results {
		for _, note := range slices.Concat(r.LeftOut, r.Notes) {
			all = append(all, remark{note, r.Scenario})
		}
	}
	for _, alike := range xslices.GroupBy(all, func(r remark) string { return r.text }) {
		where := firstFew(xslices.Distinct(alike, func(r remark) string { return string(r.scenario) }), 2)
		lines = append(lines, alike[0].text+" "+bracketed(where))
	}
	return lines
}

// clientTimeline is the timeline of a client's failure, a line for each moment. Without it, such a failure teaches little.
func (r resultView) clientTimeline() (lines []string) {
	if r.Part != report.RoleClient || r.Evidence == nil {
		return nil
	}
	for _, m := range r.Evidence.Timeline {
		mark := map[report.MomentKind]string{report.MomentFault: ">> ", report.MomentOutput: "| "}[m.Kind]
		lines = append(lines, fmt.Sprintf("%+6.1f s  %s%s", m.AtMS/1000, mark, Clean(m.Text)))
	}
	return lines
}

func (t *terminal) clients(g clientGrid) {
	for _, cell := range g.Cells {
		if remarks := cell.clientNotes(); len(remarks) > 0 {
			t.line("Notes on ", Clean(cell.Label()))
			t.block("  ", strings.Join(remarks, "\n"))
			t.line()
		}
	}
	header, states := []entry{{text: Clean(g.Servers)}}, []entry{{text: "its state"}}
	for _, cell := range g.Cells {
		header, states = append(header, entry{text: Clean(cell.Planned.Client)}), append(states, entry{text: cmp.Or(cell.StateJudgedBy(), "-")})
	}
	table := [][]entry{header}
	for _, row := range g.Rows {
		entries := []entry{{text: Clean(string(row.Scenario))}}
		for _, r := range row.Results {
			field := entry{text: "-"}
			if r != nil {
				field = entry{Clean(r.Brief()), r.Outcome}
			}
			entries = append(entries, field)
		}
		table = append(table, entries)
	}
	t.table(append(table, states))
	t.line()
}

func (m *markdown) clients(g clientGrid) {
	header, states := []string{prose(g.Servers)}, []string{"its state"}
	for _, cell := range g.Cells {
		header, states = append(header, prose(cell.Planned.Client)), append(states, prose(cmp.Or(cell.StateJudgedBy(), "–")))
	}
	m.header(header...)
	for _, row := range g.Rows {
		fields := []string{prose(string(row.Scenario))}
		for _, r := range row.Results {
			switch {
			case r == nil:
				fields = append(fields, "–")
			case r.Inapplicable:
				fields = append(fields, prose(r.Brief()))
			default:
				fields = append(fields, emoji(r.Outcome)+" "+prose(r.Brief()))
			}
		}
		m.row(fields...)
	}
	m.row(states...)
	m.WriteString("\n")
}
