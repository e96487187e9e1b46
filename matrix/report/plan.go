package report

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Cell returns the planned cell of that ID.
func (p Plan) Cell(id CellID) (PlannedCell, bool) {
	for _, planned := range p.Cells {
		if planned.ID == id {
			return planned, true
		}
	}
	return PlannedCell{}, false
}

// digestedPlan saves working out the digest of a large plan for each of its cells.
type digestedPlan struct {
	Plan
	digest string
}

func (p Plan) digested() digestedPlan { return digestedPlan{p, p.sum()} }

// sum is spelled out field by field, so that a field added later leaves stored digests valid.
func (p Plan) sum() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %t", p.Tool, p.Partial, p.AlwaysStrict)
	for _, c := range p.Cells {
		fmt.Fprintf(sum, " %q %q %q", c.ID, c.Digest, c.Scenarios)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// differenceFrom names the first thing that tells two plans apart, or is empty if nothing does.
func (p Plan) differenceFrom(other Plan) string {
	if p.sum() == other.sum() {
		return ""
	}
	if p.Tool != other.Tool {
		return fmt.Sprintf("one is by watchmatrix %q, the other by %q", p.Tool, other.Tool)
	}
	for _, cell := range slices.Concat(p.Cells, other.Cells) {
		a, inOne := p.Cell(cell.ID)
		b, inOther := other.Cell(cell.ID)
		switch {
		case !inOne || !inOther:
			return fmt.Sprintf("only one has the cell %q", cell.ID)
		case !slices.Equal(a.Scenarios, b.Scenarios):
			return fmt.Sprintf("the cell %q has other scenarios", cell.ID)
		case a.Digest != b.Digest:
			return fmt.Sprintf("the cell %q has other settings", cell.ID)
		}
	}
	return "their cells were selected differently"
}

func (p Plan) validate() error {
	if len(p.Cells) == 0 {
		return errors.New("no cell is planned")
	}
	seen := map[CellID]bool{}
	for _, cell := range p.Cells {
		// An ID names a folder that a rerun removes.
		if id := string(cell.ID); id == "." || !filepath.IsLocal(id) || strings.ContainsAny(id, "/\x00") {
			return fmt.Errorf("the cell ID %q is not a file name", id)
		}
		if seen[cell.ID] {
			return fmt.Errorf("the cell %q is planned twice", cell.ID)
		}
		seen[cell.ID] = true
	}
	return nil
}
