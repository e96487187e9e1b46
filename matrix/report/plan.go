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

// Digest is the same for all parts of one run. It is spelled out field by field, so that a field added later leaves
// stored digests valid.
func (p Plan) Digest() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %t", p.Tool, p.Partial, p.Kind == KindCheck)
	for _, c := range p.Cells {
		fmt.Fprintf(sum, " %q %q %q", c.ID, c.Digest, c.Scenarios)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// DifferenceFrom names the first thing that tells two plans apart, or is empty if nothing does.
func (p Plan) DifferenceFrom(other Plan) string {
	if p.Digest() == other.Digest() {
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

// Validate checks that the plan and these cells of it can be stored and read.
func (p Plan) Validate(cells ...Cell) error {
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
	for _, cell := range cells {
		if !seen[cell.ID] {
			return fmt.Errorf("the cell %q is not in the plan", cell.ID)
		}
		if err := cell.validate(); err != nil {
			return err
		}
	}
	return nil
}

func (c Cell) validate() error {
	for _, result := range c.Results {
		if !slices.Contains([]Outcome{Pass, Fail, Skip, Error}, result.Outcome) {
			return fmt.Errorf("%q in the cell %q has the unknown outcome %q", result.Scenario, c.ID, result.Outcome)
		}
	}
	return nil
}
