package resultdir

import (
	"path/filepath"
	"slices"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// MergeInto merges as report.Merge does, and makes out a result folder that holds every cell.
// If out is one of the parts it is added to; otherwise it is replaced, as by Create.
// If only the writing fails, the report is returned with the error.
func MergeInto(out string, paths ...string) (*Dir, report.Report, error) {
	parts, err := report.ReadParts(out, paths...)
	if err != nil {
		return nil, report.Report{}, refusal{err}
	}
	own := slices.IndexFunc(parts, liesIn(out))
	if own > 0 {
		// Of two results that agree the first is kept, and this one has its logs beside it.
		parts[0], parts[own] = parts[own], parts[0]
	}
	merged, err := report.Join(parts)
	if err != nil {
		return nil, report.Report{}, refusal{err}
	}
	// Joined checks have a plan of their own, which takes the place of each part's.
	isPart := own >= 0 && parts[0].Plan.Digest() == merged.Plan.Digest()
	dir, err := open(out, merged.Plan, func(d *Dir) error { return d.storeMerged(merged, isPart) })
	return dir, merged, err
}

// WouldReplace tells whether MergeInto would remove results from out that it does not read, other than those of an
// earlier merge of the same plan.
func WouldReplace(out string, paths ...string) bool {
	held, err := report.ReadParts("", out)
	if err != nil {
		return resultfile.Exists(filepath.Join(out, resultfile.Plan)) || resultfile.Exists(filepath.Join(out, resultfile.JSON))
	}
	if !liesIn(out)(held[0]) || len(held[0].Cells) == 0 {
		return false
	}
	parts, err := report.ReadParts(out, paths...)
	if err != nil || slices.ContainsFunc(parts, liesIn(out)) {
		return false
	}
	merged, err := report.Join(parts)
	return err == nil && (!held[0].Merged || held[0].Plan.Digest() != merged.Plan.Digest())
}

func liesIn(dir string) func(report.Part) bool {
	return func(part report.Part) bool { return resultfile.Same(part.Dir, dir) }
}

func (d *Dir) storeMerged(merged report.Report, isPart bool) error {
	if isPart {
		if err := checkOwn(d.derivedFiles()); err != nil {
			return err
		}
	} else if err := d.removeEarlier(); err != nil {
		return err
	}
	if !resultfile.Exists(d.planPath()) {
		if err := d.writePlan(true); err != nil {
			return err
		}
	}
	for _, cell := range merged.Cells {
		if cell.Status != report.Missing {
			if err := d.WriteCell(cell); err != nil {
				return err
			}
		}
	}
	return nil
}
