package report

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// Signature stands at the top of every file of a report. A rerun replaces no file that lacks it.
const Signature = "written by watchmatrix"

// The files of a result folder that derive from its plan and cells.
const (
	JSONFile     = "report.json"
	MarkdownFile = "report.md"
	HTMLFile     = "report.html"
	JUnitFile    = "junit.xml"
)

const (
	planName = "plan.json"
	cellsDir = "cells"
	logsDir  = "logs"
)

// ErrRefused matches the errors that come of bad input, as opposed to a failure to write.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }
func (r refusal) Unwrap() error      { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

type planFile struct {
	Origin        string `json:"origin"`
	SchemaVersion int    `json:"schemaVersion"`
	// Merged marks the output of a merge, whose parts may lie below it.
	Merged bool `json:"merged,omitempty"`
	Plan   Plan `json:"plan"`
}

type cellFile struct {
	Origin        string `json:"origin"`
	SchemaVersion int    `json:"schemaVersion"`
	// PlanDigest ties the file to its plan, wherever it is copied to.
	PlanDigest string `json:"planDigest"`
	Cell
}

func cellPath(dir string, id CellID) string { return filepath.Join(dir, cellsDir, string(id)+".json") }

// digest is spelled out field by field, so that a field added later leaves stored digests valid.
func (p Plan) digest() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %t", p.Tool, p.Partial, p.AlwaysStrict)
	for _, c := range p.Cells {
		fmt.Fprintf(sum, " %q %q %q", c.ID, c.Digest, c.Scenarios)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// differenceFrom names the first thing that tells two plans apart, or is empty if nothing does.
func (p Plan) differenceFrom(other Plan) string {
	if p.digest() == other.digest() {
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

func (c Cell) validate(plan Plan) error {
	if _, planned := plan.Cell(c.ID); !planned {
		return fmt.Errorf("the cell %q is not in the plan", c.ID)
	}
	for _, result := range c.Results {
		if !slices.Contains([]Outcome{Pass, Fail, Skip, Error}, result.Outcome) {
			return fmt.Errorf("%q in the cell %q has the unknown outcome %q", result.Scenario, c.ID, result.Outcome)
		}
	}
	return nil
}

// readFile checks the version before the shape, as a newer file may have another.
func readFile[T planFile | cellFile | Report](path string) (T, error) {
	var file T
	data, err := os.ReadFile(path)
	if err != nil {
		return file, refuse("reading results: %w", err)
	}
	var head struct {
		SchemaVersion int `json:"schemaVersion"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return file, refuse("%s is cut off or damaged: %w", path, err)
	case head.SchemaVersion > SchemaVersion:
		return file, refuse("%s has schema version %d, and this watchmatrix reads up to %d: use a newer one", path, head.SchemaVersion, SchemaVersion)
	case head.SchemaVersion < 1:
		return file, refuse("%s is not a watchmatrix result: it has no schemaVersion", path)
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return file, refuse("%s is damaged: %w", path, err)
	}
	return file, nil
}

func readPlan(dir string) (planFile, error) {
	path := filepath.Join(dir, planName)
	file, err := readFile[planFile](path)
	if err != nil {
		return file, err
	}
	if err := file.Plan.validate(); err != nil {
		return file, refuse("%s: %w", path, err)
	}
	return file, nil
}

// readCells reads the planned cells that have a file.
func readCells(dir string, plan Plan) ([]Cell, error) {
	digest := plan.digest()
	var cells []Cell
	for _, planned := range plan.Cells {
		path := cellPath(dir, planned.ID)
		file, err := readFile[cellFile](path)
		switch {
		case errors.Is(err, os.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		case file.PlanDigest != digest:
			return nil, refuse("%s comes from a different plan than the %s beside it", path, planName)
		case file.ID != planned.ID:
			return nil, refuse("%s holds another cell, %q", path, file.ID)
		}
		if err := file.validate(plan); err != nil {
			return nil, refuse("%s: %w", path, err)
		}
		cells = append(cells, file.Cell)
	}
	return cells, nil
}

func writeFile[T planFile | cellFile](path string, file T) error {
	data, err := json.MarshalIndent(file, "", "  ")
	if err == nil {
		err = renameio.WriteFile(path, append(data, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
