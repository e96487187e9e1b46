package report

import (
	"os"
	"path/filepath"
	"slices"
)

// part is what one folder or report.json holds.
type part struct {
	source string
	// dir is the result folder that the part stands for. A report under another name has none.
	dir   string
	plan  storedPlan
	cells []Cell
}

// findAll reads the parts at or below the paths. out is where their merge will go, if anywhere.
func findAll(paths []string, out string) ([]part, error) {
	if len(paths) == 0 {
		return nil, refuse("no result folder was named")
	}
	var f finder
	var parts []part
	for _, path := range paths {
		found, err := f.find(path)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, refuse("%s holds no results: there is no %s or %s in it or below it", path, planName, JSONFile)
		}
		if len(found) > 1 {
			// The last merge's output lies among its parts, which may have been run again since.
			found = slices.DeleteFunc(found, func(p part) bool { return p.plan.merged && sameFile(p.dir, out) })
		}
		parts = append(parts, found...)
	}
	return parts, nil
}

type finder struct{ plans planReader }

func (f *finder) find(path string) ([]part, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, refuse("reading results: %w", err)
	case !info.IsDir():
		return readReport(path)
	case exists(filepath.Join(path, planName)):
		return f.readFolder(path)
	case exists(filepath.Join(path, JSONFile)):
		return readReport(filepath.Join(path, JSONFile))
	default:
		return f.findBelow(path)
	}
}

func (f *finder) findBelow(dir string) ([]part, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, refuse("looking for results: %w", err)
	}
	var parts []part
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == logsDir || entry.Name() == AsideDir {
			continue
		}
		found, err := f.find(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		parts = append(parts, found...)
	}
	return parts, nil
}

func (f *finder) readFolder(dir string) ([]part, error) {
	plan, err := f.plans.read(dir)
	if err != nil {
		return nil, err
	}
	cells, err := readCells(dir, plan.digestedPlan)
	if err != nil {
		return nil, err
	}
	parts := []part{{source: dir, dir: dir, plan: plan, cells: cells}}
	if !plan.merged {
		return parts, nil
	}
	below, err := f.findBelow(dir)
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
	found := part{source: path, plan: storedPlan{digestedPlan: r.Plan.digested()}, cells: cells}
	if filepath.Base(path) == JSONFile {
		found.dir = filepath.Dir(path)
	}
	return []part{found}, nil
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
