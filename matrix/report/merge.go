package report

import (
	"fmt"
	"path/filepath"
	"slices"
)

// Merge joins the parts of one run and judges them against its whole plan. A path is a result
// folder, a folder with result folders somewhere below it, or a report.json.
func Merge(paths ...string) (Report, error) {
	parts, err := findAll(paths, "")
	if err != nil {
		return Report{}, err
	}
	return join(parts)
}

// MergeInto merges as Merge does, and makes out a result folder that holds every cell.
// If out is one of the parts it is added to; otherwise it is replaced, as by Create.
// If only the writing fails, the report is returned with the error.
//
// Deprecated: only watchmatrix itself needs this.
func MergeInto(out string, paths ...string) (*Dir, Report, error) {
	parts, err := findAll(paths, out)
	if err != nil {
		return nil, Report{}, err
	}
	own := slices.IndexFunc(parts, func(p part) bool { return sameFile(p.dir, out) })
	if own > 0 {
		// Of two results that agree the first is kept, and this one has its logs beside it.
		parts[0], parts[own] = parts[own], parts[0]
	}
	merged, err := join(parts)
	if err != nil {
		return nil, Report{}, err
	}
	// Joined checks have a plan of their own, which takes the place of each part's.
	isPart := own >= 0 && parts[0].plan.digest == merged.Plan.sum()
	dir, err := open(out, merged.Plan, func(d *Dir) error { return d.storeMerged(merged, isPart) })
	return dir, merged, err
}

// WouldReplace tells whether MergeInto would remove results from out that it does not read, other than those of an
// earlier merge of the same plan.
func WouldReplace(out string, paths ...string) bool {
	inOut := func(p part) bool { return sameFile(p.dir, out) }
	held, err := new(finder).find(out)
	if err != nil {
		return exists(filepath.Join(out, planName)) || exists(filepath.Join(out, JSONFile))
	}
	if len(held) == 0 || !inOut(held[0]) || len(held[0].cells) == 0 {
		return false
	}
	parts, err := findAll(paths, out)
	if err != nil || slices.ContainsFunc(parts, inOut) {
		return false
	}
	merged, err := join(parts)
	return err == nil && (!held[0].plan.merged || held[0].plan.digest != merged.Plan.sum())
}

func (d *Dir) storeMerged(merged Report, isPart bool) error {
	if isPart {
		if err := checkOwn(d.derivedFiles()); err != nil {
			return err
		}
	} else if err := d.removeEarlier(); err != nil {
		return err
	}
	if !exists(filepath.Join(d.path, planName)) {
		if err := d.writePlan(true); err != nil {
			return err
		}
	}
	for _, cell := range merged.Cells {
		if cell.Status != Missing {
			if err := d.WriteCell(cell); err != nil {
				return err
			}
		}
	}
	return nil
}

func join(parts []part) (Report, error) {
	if len(parts) > 1 && !slices.ContainsFunc(parts, func(p part) bool { return !p.plan.AlwaysStrict }) {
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
		if p.plan.digest != first.plan.digest {
			return Report{}, refuse("%s and %s come from different plans: %s", first.source, p.source, first.plan.differenceFrom(p.plan.Plan))
		}
		for _, cell := range p.cells {
			other, seen := kept[cell.ID]
			if !seen {
				kept[cell.ID] = sourced{cell, p.source}
				cells = append(cells, cell)
			} else if conflict := other.conflictWith(cell); conflict != "" {
				return Report{}, refuse("%s and %s hold conflicting results for the cell %q: %s", other.source, p.source, cell.ID, conflict)
			}
		}
	}
	return New(first.plan.Plan, cells...), nil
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
