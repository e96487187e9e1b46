package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Merge joins the parts of one run and judges them against its whole plan. A path is a result
// folder, a folder with result folders somewhere below it, or a report.json.
func Merge(paths ...string) (Report, error) {
	parts, err := findAll(paths)
	if err != nil {
		return Report{}, err
	}
	return join(parts)
}

// MergeInto merges as Merge does, and makes out a result folder that holds every cell.
// If out is one of the parts it is added to; otherwise it is replaced, as by Create.
func MergeInto(out string, paths ...string) (*Dir, Report, error) {
	parts, err := findAll(paths)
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
	dir, err := open(out, merged.Plan, func(d *Dir) error { return d.storeMerged(merged, own >= 0) })
	return dir, merged, err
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

// part is what one folder or report.json holds.
type part struct {
	source, dir string
	plan        Plan
	cells       []Cell
}

func findAll(paths []string) ([]part, error) {
	if len(paths) == 0 {
		return nil, refuse("no result folder was named")
	}
	var parts []part
	for _, path := range paths {
		found, err := find(path)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, refuse("%s holds no results: there is no %s or %s in it or below it", path, planName, JSONFile)
		}
		parts = append(parts, found...)
	}
	return parts, nil
}

func find(path string) ([]part, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, refuse("reading results: %w", err)
	case !info.IsDir():
		return readReport(path)
	case exists(filepath.Join(path, planName)):
		return readFolder(path)
	case exists(filepath.Join(path, JSONFile)):
		return readReport(filepath.Join(path, JSONFile))
	default:
		return findBelow(path)
	}
}

func findBelow(dir string) ([]part, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, refuse("looking for results: %w", err)
	}
	var parts []part
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == logsDir {
			continue
		}
		found, err := find(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		parts = append(parts, found...)
	}
	return parts, nil
}

func readFolder(dir string) ([]part, error) {
	file, err := readPlan(dir)
	if err != nil {
		return nil, err
	}
	cells, err := readCells(dir, file.Plan)
	if err != nil {
		return nil, err
	}
	parts := []part{{source: dir, dir: dir, plan: file.Plan, cells: cells}}
	if !file.Merged {
		return parts, nil
	}
	below, err := findBelow(dir)
	return append(parts, below...), err
}

func readReport(path string) ([]part, error) {
	r, err := readFile[Report](path)
	if err != nil {
		return nil, err
	}
	if err := r.Plan.validate(); err != nil {
		return nil, refuse("%s: %w", path, err)
	}
	for _, cell := range r.Cells {
		if err := cell.validate(r.Plan); err != nil {
			return nil, refuse("%s: %w", path, err)
		}
	}
	cells := slices.DeleteFunc(r.Cells, func(c Cell) bool { return c.Status == Missing })
	return []part{{source: path, dir: filepath.Dir(path), plan: r.Plan, cells: cells}}, nil
}

func join(parts []part) (Report, error) {
	type sourced struct {
		Cell
		source string
	}
	first := parts[0]
	kept := map[CellID]sourced{}
	var cells []Cell
	for _, p := range parts {
		if difference := first.plan.differenceFrom(p.plan); difference != "" {
			return Report{}, refuse("%s and %s come from different plans: %s", first.source, p.source, difference)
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
	return New(first.plan, cells...), nil
}

// conflictWith names the first thing on which two runs of a cell disagree. Times and evidence may differ.
func (c Cell) conflictWith(other Cell) string {
	var conflicts []string
	pair(c.Results, other.Results, Result.key, func(key resultKey, a, b *Result) {
		if one, another := brief(a), brief(b); one != another {
			conflicts = append(conflicts, fmt.Sprintf("%q is %s in one and %s in the other", key.scenario, one, another))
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
	return fmt.Sprintf("%s%s with etcd %s (%s)", e.Kubernetes.Observed, e.KCP.Observed, e.Etcd.Observed, e.Backend)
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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
