package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// finding is a cause, shown once, with everything that it accounts for.
type finding struct {
	Outcome report.Outcome
	Cause   string
	CauseID report.CauseID
	// Component is the one at fault, with its name in the cells.
	Component string
	Remedies  []string
	KnownAs   []string
	Links     []string
	Results   []resultView
	Symptoms  []symptom
}

// symptom is the results in which one scenario went wrong alike. The first stands for them all.
type symptom struct {
	resultView
	Results []resultView
}

func newFindings(results []resultView) []finding {
	var findings []finding
	for _, group := range byFix(xslices.GroupBy(results, findingKeyOf)) {
		f := finding{
			Outcome:   group[0].Outcome,
			Cause:     strings.Join(xslices.Distinct(group, resultView.cause), "\n"),
			CauseID:   group[0].CauseID,
			Component: componentAtFault(group),
			Remedies:  remedies(group),
			KnownAs:   xslices.Distinct(group, resultView.knownAs),
			Links:     xslices.Distinct(group, resultView.link),
			Results:   group,
		}
		for _, alike := range xslices.GroupBy(group, symptomKeyOf) {
			f.Symptoms = append(f.Symptoms, symptom{alike[0], alike})
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return b.urgency() - a.urgency() })
	return findings
}

// byFix joins the causes that one fix in one component ends.
func byFix(groups [][]resultView) (joined [][]resultView) {
	for _, group := range groups {
		i := slices.IndexFunc(joined, func(other []resultView) bool {
			role, fixes := group[0].Part, remedies(group)
			return role != "" && role != report.RoleClient && role == other[0].Part && group[0].Outcome == other[0].Outcome &&
				group[0].Step == other[0].Step && len(fixes) == 1 && slices.Equal(fixes, remedies(other))
		})
		if i < 0 {
			joined = append(joined, group)
		} else {
			joined[i] = append(joined[i], group...)
		}
	}
	return joined
}

func componentAtFault(results []resultView) string {
	role := results[0].Part
	names := xslices.Distinct(results, func(r resultView) string {
		if i := slices.IndexFunc(r.Cell.Components, func(c report.Component) bool { return c.Role == role }); i >= 0 && !r.Cell.inCheck {
			return r.Cell.Components[i].Name
		}
		return ""
	})
	return words(" ", string(role), bracketed(strings.Join(names, ", ")))
}

// remedies say which etcd each is for, if that is what sets them apart: its flags are spelled by version.
func remedies(results []resultView) []string {
	etcd := func(r resultView) string { return version(r.Cell.Etcd) }
	all := xslices.Distinct(results, resultView.remedy)
	mixed := func(group []resultView) bool {
		return etcd(group[0]) == "" || len(xslices.Distinct(group, resultView.remedy)) > 1
	}
	if len(all) < 2 || slices.ContainsFunc(xslices.GroupBy(results, etcd), mixed) {
		return all
	}
	for i, remedy := range all {
		versions := xslices.Distinct(xslices.Filter(results, func(r resultView) bool { return r.remedy() == remedy }), etcd)
		all[i] = fmt.Sprintf("on etcd %s: %s", strings.Join(versions, ", "), remedy)
	}
	return all
}

type findingKey struct {
	outcome report.Outcome
	cause   string
	role    report.Role
	step    string
	// seen keeps apart what has no cause to share.
	seen string
}

func findingKeyOf(r resultView) findingKey {
	key := findingKey{outcome: r.Outcome, cause: r.cause(), role: r.Part, step: r.Step}
	switch {
	case r.Part == report.RoleClient:
		// Each has a timeline, a lesson and a line to rerun of its own.
		key.seen = fmt.Sprint(r.Cell.Planned.Client, " ", r.Scenario)
	case r.isUsersOwn() && r.Outcome == report.Fail:
		// Its cause says only that it failed.
		key.seen = r.untimedMessage()
	case key.cause != "":
	case r.Inapplicable:
		key.seen = r.Mark() + r.Message
	case r.Resource != "":
		// Its message names the resource, and would make a finding of each.
		key.seen = fmt.Sprint(r.Scenario, " ", r.Violation, " ", r.status())
	default:
		key.seen = r.Message
	}
	return key
}

type symptomKey struct {
	scenario  report.ScenarioID
	violation report.Violation
	mark      string
	status    int
	message   string
}

func symptomKeyOf(r resultView) symptomKey {
	key := symptomKey{scenario: r.Scenario, violation: r.Violation, mark: r.Mark(), status: r.status()}
	if r.Part == report.RoleClient {
		// It names the form of the fault, and how the program took it.
		key.message = r.untimedMessage()
	}
	return key
}

// isUsersOwn holds for a test that the user wrote, of which nothing is known but its message.
func (r resultView) isUsersOwn() bool {
	_, found := r.definition()
	return !found
}

var timePattern = regexp.MustCompile(`\b\d\d:\d\d:\d\d(\.\d+)?|\b(\d+m)?\d+(\.\d+)? ?m?s\b`)

// untimedMessage leaves out times and durations, in which two runs of one failure differ.
func (r resultView) untimedMessage() string { return timePattern.ReplaceAllString(r.Message, "") }

// IsKnown holds if known issues expected all of it.
func (f finding) IsKnown() bool {
	return f.Outcome == report.Fail && !slices.ContainsFunc(f.Results, func(r resultView) bool { return !r.Expected })
}

// urgency puts what turned the run red before what was known.
func (f finding) urgency() int {
	switch {
	case f.IsKnown():
		return -1
	case f.Outcome == report.Missing:
		return report.Result{Outcome: report.Error}.Severity()
	}
	return report.Result{Outcome: f.Outcome}.Severity()
}

func (f finding) Badge() string { return f.Results[0].Badge() }

// Mark is the mark that all the results share, if they do.
func (f finding) Mark() string {
	if len(xslices.GroupBy(f.Symptoms, symptom.Mark)) > 1 {
		return "partly known"
	}
	return f.Symptoms[0].Mark()
}

// Headline says where and what: by name if there is one of it, else by number.
func (f finding) Headline() string {
	cells := cellsOf(f.Results)
	where := plural(len(cells), "cell")
	if len(cells) == 1 {
		where = cells[0].Label()
	}
	what := f.Results[0].Name()
	if scenarios := xslices.Distinct(f.Results, func(r resultView) report.ScenarioID { return r.Scenario }); len(scenarios) > 1 {
		what = plural(len(scenarios), "scenario")
	} else if resources := (api{Results: f.Results}).Resources(); len(resources) > 1 {
		what = fmt.Sprintf("%s on %d resources", scenarios[0], len(resources))
	}
	return words("  ", where, what)
}

// violation is the code, unless each symptom gives its own.
func (f finding) violation() string {
	if len(f.Symptoms) > 1 {
		return ""
	}
	return string(f.Symptoms[0].Violation)
}

// locatorNotes are what a check saw as it looked for the component at fault.
func (f finding) locatorNotes() (notes []string) {
	for _, s := range f.Symptoms {
		for _, note := range s.Notes {
			if s.Cell.inCheck && s.Outcome == report.Fail && !slices.Contains(notes, note) && len(notes) < 4 {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// Rerun is a command that reproduces the finding.
func (f finding) Rerun() string { return f.Results[0].Rerun }

// sharesMessage holds if there is no cause, and one message says it all.
func (f finding) sharesMessage() bool {
	return f.Cause == "" && len(xslices.GroupBy(f.Results, func(r resultView) string { return r.Message })) == 1
}

func cellsOf(results []resultView) []*cellView {
	return xslices.Distinct(results, func(r resultView) *cellView { return r.Cell })
}

// PerCell is the symptom's first result in each cell.
func (s symptom) PerCell() []resultView {
	byCell := xslices.GroupBy(s.Results, func(r resultView) *cellView { return r.Cell })
	return xslices.Map(byCell, func(group []resultView) resultView { return group[0] })
}

// Where names the symptom's cells, a line for each store.
func (s symptom) Where() []string {
	type column struct{ product, store, name, runs string }
	var lines []string
	for _, group := range xslices.GroupBy(s.PerCell(), func(r resultView) column {
		return column{r.Cell.product(), r.Cell.storeLabel(), r.Cell.name(), r.Runs()}
	}) {
		lines = append(lines, words(": ", cellsLabel(cellsOf(group)), group[0].Runs()))
	}
	return lines
}

// APIs are the resources that show the symptom.
func (s symptom) APIs() []api {
	return byAPI(xslices.Filter(s.Results, func(r resultView) bool { return r.Resource != "" }))
}

func isWebLink(link string) bool {
	return (strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://")) &&
		!strings.ContainsAny(link, " <>\\|`") && Clean(link) == link
}

// Title is the headline for formats that fold spaces.
func (f finding) Title() string { return strings.Replace(f.Headline(), "  ", ", ", 1) }
