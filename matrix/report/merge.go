package report

import (
	"errors"
	"fmt"
	"slices"
)

// Merge joins the parts of one run and judges them against its whole plan. A path is a result
// folder, a folder with result folders somewhere below it, or a report.json.
func Merge(paths ...string) (Report, error) {
	parts, err := ReadParts("", paths...)
	if err != nil {
		return Report{}, err
	}
	return Join(parts)
}

// Join is Merge for the parts that ReadParts gave.
func Join(parts []Part) (Report, error) {
	if len(parts) == 0 {
		return Report{}, errors.New("no result folder was named")
	}
	if len(parts) > 1 && !slices.ContainsFunc(parts, func(p Part) bool { return p.Plan.Kind != KindCheck }) {
		return joinChecks(parts), nil
	}
	type sourced struct {
		Cell
		source string
	}
	first := parts[0]
	kept := map[CellID]sourced{}
	var cells []Cell
	for _, p := range parts {
		if p.digest != first.digest {
			return Report{}, fmt.Errorf("%s and %s come from different plans: %s", first.source, p.source, first.Plan.DifferenceFrom(p.Plan))
		}
		for _, cell := range p.Cells {
			other, seen := kept[cell.ID]
			if !seen {
				kept[cell.ID] = sourced{cell, p.source}
				cells = append(cells, cell)
			} else if conflict := other.conflictWith(cell); conflict != "" {
				return Report{}, fmt.Errorf("%s and %s hold conflicting results for the cell %q: %s", other.source, p.source, cell.ID, conflict)
			}
		}
	}
	return New(first.Plan, cells...), nil
}

// conflictWith names the first thing on which two runs of a cell disagree. Times and evidence may differ.
func (c Cell) conflictWith(other Cell) string {
	var conflicts []string
	pair(c.Results, other.Results, Result.key, func(key resultKey, a, b *Result) {
		if one, another := brief(a), brief(b); one != another {
			conflicts = append(conflicts, fmt.Sprintf("%q is %s in one and %s in the other", key, one, another))
		}
	})
	switch {
	case len(conflicts) > 0:
		return conflicts[0]
	case c.Judge() != other.Judge():
		return fmt.Sprintf("it is %s in one and %s in the other", c.Judge(), other.Judge())
	case c.servers() != other.servers():
		return fmt.Sprintf("one ran on %q and the other on %q", c.servers(), other.servers())
	}
	return ""
}

func (e Environment) servers() string {
	store := "etcd " + e.Etcd.Observed
	if e.Kine.Observed != "" {
		store = "kine " + e.Kine.Observed
	}
	return fmt.Sprintf("%s%s with %s (%s)", e.Kubernetes.Observed, e.KCP.Observed, store, e.Backend)
}

func brief(r *Result) string {
	if r == nil {
		return "absent"
	}
	text := string(r.Outcome)
	if r.Violation != "" {
		text += fmt.Sprintf(" %q", r.Violation)
	}
	if !r.Expected {
		text += " (unexpected)"
	}
	return text
}
