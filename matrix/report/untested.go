package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Setting is a way in which a cell can differ from a stock one, by its key in the matrix file, such as "upgrade.to".
type Setting string

// Untested is something that was asked of a cell and not done: a scenario, a resource of a sweep, or a setting.
type Untested struct {
	Scenario ScenarioID `json:"scenario,omitempty"`
	Resource string     `json:"resource,omitempty"`
	Setting  Setting    `json:"setting,omitempty"`
	Reason   string     `json:"reason"`
}

// untested follows from the plan and the results alone, so no writer of a cell can forget it.
func (p PlannedCell) untested(results []Result) (untested []Untested) {
	// An error is no test either, but the cell's status says that already.
	tried := map[ScenarioID]bool{}
	for _, result := range results {
		tried[result.Scenario] = tried[result.Scenario] || result.Outcome != Skip
		if reason := result.whyUntested(); reason != "" {
			untested = append(untested, Untested{Scenario: result.Scenario, Resource: result.Resource, Reason: reason})
		}
	}
	for _, setting := range slices.Sorted(maps.Keys(p.ExercisedBy)) {
		switch by := p.ExercisedBy[setting]; {
		case len(by) == 0:
			untested = append(untested, Untested{Setting: setting, Reason: "no scenario of the cell exercises this setting: add one with suites or focus"})
		case !slices.ContainsFunc(by, func(id ScenarioID) bool { return tried[id] }):
			untested = append(untested, Untested{Setting: setting, Reason: "every scenario that exercises this setting was skipped"})
		}
	}
	return untested
}

func (r Result) whyUntested() string {
	switch {
	case r.Outcome == Skip && !r.Inapplicable:
		return strings.TrimSuffix("skipped: "+r.Message, ": ")
	case r.Outcome != Skip && r.Repeats[Skip] > 0:
		return fmt.Sprintf("skipped in %d of its runs", r.Repeats[Skip])
	case r.NoRequest:
		return "no request: the command never connected to the server in its KUBECONFIG, so its result says nothing of the cell"
	case r.Outcome == Pass && r.Belief == BeliefNotJudged:
		return "only the program's requests were judged, not its state: have it print events, or give --verify"
	case r.Outcome == Pass:
		return strings.Join(r.LeftOut, "; ")
	}
	return ""
}

// mostUntestedNamed keeps the first and last lines of a report short.
const mostUntestedNamed = 3

// leftUntested names what the report's cells were asked and did not do, or is empty.
func (r Report) leftUntested() string {
	var names []string
	for _, cell := range r.Cells {
		for _, u := range cell.Untested {
			if name := strings.TrimSpace(string(u.Setting) + string(u.Scenario) + " " + u.Resource); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	switch more := len(names) - mostUntestedNamed; {
	case len(names) == 0:
		return ""
	case more > 0:
		return fmt.Sprintf("asked for but untested: %s and %d more", strings.Join(names[:mostUntestedNamed], ", "), more)
	}
	return "asked for but untested: " + strings.Join(names, ", ")
}
