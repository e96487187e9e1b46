package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// selection is the scenarios of one cell.
type selection struct {
	// suites and focus are what the user asked for. A pattern that starts with ! skips.
	suites, focus []string
	// defaults are what the cell runs with neither.
	selected, defaults []scenarios.Scenario
}

func selectScenarios(settings []report.Setting, suites, focus []string) (s selection, err error) {
	s.suites, s.focus = suites, focus
	if s.selected, err = scenarios.SelectFor(settings, suites, focus); err != nil {
		return s, err
	}
	s.defaults, err = scenarios.SelectFor(settings, nil, nil)
	return s, err
}

// mostChoicesNamed keeps the line at the top of a report short.
const mostChoicesNamed = 3

// leftOutScenarios names each choice of suites or focus that leaves out a default scenario of some cell.
func leftOutScenarios(cells ...selection) (choices []string) {
	cellsWith, narrowed := map[string]int{}, 0
	for _, cell := range cells {
		selected := idsOf(cell.selected)
		leftOut := slices.DeleteFunc(idsOf(cell.defaults), func(id report.ScenarioID) bool { return slices.Contains(selected, id) })
		if len(leftOut) == 0 {
			continue
		}
		narrowed++
		choice := fmt.Sprintf("%s leaves out %d of the %d default scenarios", cell, len(leftOut), len(cell.defaults))
		if cellsWith[choice]++; cellsWith[choice] == 1 {
			choices = append(choices, choice)
		}
	}
	if len(choices) > mostChoicesNamed {
		return []string{fmt.Sprintf("%d of %d cells leave out default scenarios, by their suites or focus", narrowed, len(cells))}
	}
	for i, choice := range choices {
		if count := cellsWith[choice]; count < len(cells) {
			choices[i] = fmt.Sprintf("%s, in %d of %d cells", choice, count, len(cells))
		}
	}
	return choices
}

func (s selection) String() string {
	var parts []string
	if len(s.suites) > 0 {
		parts = append(parts, "suite "+join(s.suites))
	}
	var focus, skip []string
	for _, pattern := range s.focus {
		if skipped, isSkip := strings.CutPrefix(pattern, "!"); isSkip {
			skip = append(skip, skipped)
		} else {
			focus = append(focus, pattern)
		}
	}
	if len(focus) > 0 {
		parts = append(parts, "focus "+join(focus))
	}
	if len(skip) > 0 {
		parts = append(parts, "skip "+join(skip))
	}
	return strings.Join(parts, " with ")
}

func idsOf(list []scenarios.Scenario) []report.ScenarioID {
	return xslices.Map(list, func(s scenarios.Scenario) report.ScenarioID { return s.ID })
}

func join[S ~string](list []S) string {
	return strings.Join(xslices.Map(list, func(word S) string { return string(word) }), ", ")
}
