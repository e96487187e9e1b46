package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

type cellView struct {
	report.Cell
	Planned report.PlannedCell
	Anchor  string
	Results []resultView

	inCheck   bool
	catalogue map[report.ScenarioID]scenarios.Scenario
}

func (v view) newCellView(cell report.Cell, planned report.PlannedCell, anchor string) *cellView {
	c := &cellView{Cell: cell, Planned: planned, Anchor: anchor, inCheck: v.IsCheck(), catalogue: v.catalogue}
	for i := range cell.Results {
		c.Results = append(c.Results, resultView{&cell.Results[i], c, fmt.Sprintf("%s-%d", anchor, i+1)})
	}
	return c
}

// Status is a cell's entry in the grid, such as "FAIL (known)".
func Status(cell report.Cell) string {
	status := cell.Status
	if status != report.Missing {
		status = cell.Judge()
	}
	word := strings.ToUpper(string(status))
	has := func(outcome report.Outcome) bool {
		return slices.ContainsFunc(cell.Results, func(r report.Result) bool { return r.Outcome == outcome && !r.Expected })
	}
	switch {
	case status == report.Fail && !has(report.Fail) && has(report.Pass):
		return word + " (known, unexpected pass)"
	case status == report.Fail && !has(report.Fail):
		return word + " (known)"
	case status == report.Pass && has(report.Pass):
		return word + " (unexpected)"
	case status == report.Pass && len(cell.Untested) > 0:
		return word + " (partial)"
	default:
		return word
	}
}

func (c *cellView) Badge() string { return Status(c.Cell) }

// Tone is the outcome whose colour the cell takes. Green is for a cell in which all that was asked was tested.
func (c *cellView) Tone() report.Outcome {
	if c.Status == report.Pass && len(c.Untested) > 0 {
		return report.Error
	}
	return c.Status
}

// Label names the cell by what was observed, such as "k8s 1.35.12 × etcd 3.5.12".
func (c *cellView) Label() string { return cellsLabel([]*cellView{c}) }

// cellsLabel names cells that differ only in the version of their API server.
func cellsLabel(cells []*cellView) string {
	first := cells[0]
	versions := strings.Join(xslices.Distinct(cells, func(c *cellView) string { return version(c.server()) }), ", ")
	pair := words(" × ", prefixed(first.product()+" ", versions), first.storeLabel())
	if pair == "" {
		return cmp.Or(first.name(), string(first.ID))
	}
	return words(" ", pair, bracketed(first.name()))
}

func (c *cellView) name() string {
	return words(", ", c.Planned.Name, c.Planned.Client, c.apiService())
}

// apiService names the user's aggregated API server, if the cell ran one.
func (c *cellView) apiService() string {
	for _, component := range c.Components {
		if component.Role == report.RoleAggregated {
			return component.Name
		}
	}
	return ""
}

func version(c report.Component) string { return cmp.Or(c.Observed, c.Requested) }

func (c *cellView) product() string {
	if version(c.KCP) != "" {
		return "kcp"
	}
	return "k8s"
}

func (c *cellView) server() report.Component {
	if version(c.KCP) != "" {
		return c.KCP
	}
	return c.Kubernetes
}

func (c *cellView) store() (product string, server report.Component) {
	if version(c.Kine)+c.Kine.Emulates != "" {
		return "kine", c.Kine
	}
	return "etcd", c.Etcd
}

// storeLabel is empty for a live cluster whose store was not reached. kine does not tell its version to clients.
func (c *cellView) storeLabel() string {
	product, server := c.store()
	if version(server)+server.Emulates == "" {
		return ""
	}
	return words(" ", product, version(server))
}

// WatchList says how the cell's streaming lists were answered, such as "not offered".
func (c *cellView) WatchList() string {
	answers := xslices.Distinct(c.Results, resultView.watchList)
	slices.Sort(answers)
	return strings.Join(answers, ", ")
}

// watchList tells a harmless fall-back from one after an error. Reports of the first release do not.
func (r resultView) watchList() string {
	switch {
	case r.StreamError != "":
		return "broken"
	case r.WatchList == report.Refused, r.WatchList == report.FellBack && slices.ContainsFunc(r.Cell.Results, resultView.wasRefused):
		return "not offered"
	}
	return strings.ReplaceAll(string(r.WatchList), "-", " ")
}

func (r resultView) wasRefused() bool { return r.WatchList == report.Refused }

// Tally counts the results, such as "12 passed, 7 failed".
func (c *cellView) Tally() string { return tally(c.Count(), "%[2]d %[1]s") }

// Skipped keeps a pass that left scenarios out, or whose command never met the cell, from looking like a full one.
func (c *cellView) Skipped() string {
	skipped := tally(map[report.Outcome]int{report.Skip: c.Count()[report.Skip]}, "%[2]d %[1]s")
	if slices.ContainsFunc(c.Results, func(r resultView) bool { return r.NoRequest }) {
		return words(", ", skipped, "no request from --exec")
	}
	return skipped
}

// tally words each outcome that occurred; the format takes its verb and its count.
func tally(count map[report.Outcome]int, format string) string {
	var parts []string
	for _, outcome := range []report.Outcome{report.Pass, report.Fail, report.Error, report.Skip} {
		if count[outcome] > 0 {
			parts = append(parts, fmt.Sprintf(format, verb(outcome), count[outcome]))
		}
	}
	return strings.Join(parts, ", ")
}

func verb(outcome report.Outcome) string {
	switch outcome {
	case report.Pass:
		return "passed"
	case report.Fail:
		return "failed"
	case report.Skip:
		return "skipped"
	default:
		return "not judged"
	}
}

// OwnTrouble is what is wrong with the cell itself, beyond its results.
func (c *cellView) OwnTrouble() string {
	switch {
	case c.Status == report.Missing:
		return "no result was found: the cell's job did not finish, or its folder was left out of the merge"
	case c.Problem != "":
		return c.Problem
	case c.Status == report.Error && c.Count()[report.Error] == 0:
		return "no scenario passed or failed, so the cell shows nothing"
	}
	return ""
}

// asResult lets the cell's own trouble be shown like a scenario's.
func (c *cellView) asResult() resultView {
	return resultView{&report.Result{Outcome: c.Status, Message: c.OwnTrouble()}, c, c.Anchor}
}

// troubles is everything in the cell but its expected passes.
func (c *cellView) troubles() []resultView {
	troubles := xslices.Filter(c.Results, func(r resultView) bool { return r.isTrouble() && !r.isCutShort() })
	if c.OwnTrouble() != "" {
		troubles = append(troubles, c.asResult())
	}
	return append(troubles, c.unskippedUntested()...)
}

// unskippedUntested lets what is untested though no scenario was skipped, such as a setting, be shown as a skip.
func (c *cellView) unskippedUntested() (skips []resultView) {
	if len(c.Untested) == 0 {
		return nil
	}
	skipped := xslices.Distinct(xslices.Filter(c.Results, func(r resultView) bool { return r.Outcome == report.Skip }), func(r resultView) report.ScenarioID { return r.Scenario })
	for _, u := range c.Untested {
		if !slices.Contains(skipped, u.Scenario) {
			name := cmp.Or(u.Scenario, report.ScenarioID(u.Setting))
			skips = append(skips, resultView{&report.Result{Scenario: name, Outcome: report.Skip, Message: u.Reason}, c, c.Anchor})
		}
	}
	return skips
}

// Findings are the cell's failures, errors and unexpected passes.
func (c *cellView) Findings() []finding {
	return newFindings(xslices.Filter(c.troubles(), resultView.NeedsAttention))
}

// OtherScenarios are those that no finding of the cell covers.
func (c *cellView) OtherScenarios() []resultView {
	return xslices.Filter(c.Scenarios(), func(r resultView) bool { return !r.NeedsAttention() || r.isCutShort() })
}

// Scenarios are the results that are not of the sweep.
func (c *cellView) Scenarios() []resultView {
	return xslices.Filter(c.Results, func(r resultView) bool { return !r.IsSwept() })
}

type fact struct {
	Name   string
	Values []string
}

// Provenance is what a reader needs to tell exactly what was tested.
func (c *cellView) Provenance() []fact {
	var facts []fact
	add := func(name string, values ...string) {
		if values = nonEmpty(values...); len(values) > 0 {
			facts = append(facts, fact{name, values})
		}
	}
	addServer := func(name string, server report.Component) {
		add(name, words(" ", server.Observed, bracketed(prefixed("requested: ", server.Requested))),
			prefixed("emulates etcd ", server.Emulates), server.Image, server.Digest)
		add(name+" flags", server.Flags...)
	}
	add("Cell", string(c.ID))
	add("Settings", c.Planned.Settings...)
	add("Command", c.Planned.Command)
	add("Client state", c.StateJudgedBy())
	add("Backend", words(" ", c.Backend, bracketed(c.BackendReason)))
	addServer("Kubernetes", c.Kubernetes)
	addServer("kcp", c.KCP)
	addServer("etcd", c.Etcd)
	addServer("kine", c.Kine)
	var chain []string
	for _, component := range c.Components {
		chain = append(chain, words(" ", component.Name, component.Observed, bracketed(string(component.Role))))
		if component.Role != report.RoleStore && component.Role != report.RoleAPIServer {
			addServer(component.Name, component)
		}
	}
	add("Components", strings.Join(chain, " → "))
	var gates []string
	for _, gate := range slices.Sorted(maps.Keys(c.Gates)) {
		gates = append(gates, fmt.Sprintf("%s=%t", gate, c.Gates[gate]))
	}
	add("Feature gates", gates...)
	add("Tried again", c.retries()...)
	if !c.Started.IsZero() {
		add("Started", timestamp(c.Started)+", took "+duration(float64(c.DurationMS)))
	}
	return facts
}
