package report

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
)

// Part is what one result folder or report.json holds.
type Part struct {
	// Dir is the result folder that the part stands for. A report under another name has none.
	Dir string
	// Merged marks the output of a merge.
	Merged bool
	Plan   Plan
	// Cells are those that have a result.
	Cells []Cell

	source, digest string
}

// ReadParts reads the parts at or below the paths. out is where their merge will go, if anywhere.
func ReadParts(out string, paths ...string) ([]Part, error) {
	var r reader
	var parts []Part
	for _, path := range paths {
		found, err := r.read(path)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no results: there is no %s or %s in it or below it", path, resultfile.Plan, resultfile.JSON)
		}
		if len(found) > 1 {
			// The last merge's output lies among its parts, which may have been run again since.
			found = slices.DeleteFunc(found, func(p Part) bool { return p.Merged && resultfile.Same(p.Dir, out) })
		}
		parts = append(parts, found...)
	}
	return parts, nil
}

// reader decodes a plan once however many folders hold it. With a job for each cell, every cell comes with the whole
// plan, and a merge would otherwise cost the square of their number.
type reader struct {
	buffer   bytes.Buffer
	lastData []byte
	lastPlan Part
}

func (r *reader) read(path string) ([]Part, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading results: %w", err)
	case !info.IsDir():
		return readReport(path)
	case resultfile.Exists(filepath.Join(path, resultfile.Plan)):
		return r.readFolder(path)
	case resultfile.Exists(filepath.Join(path, resultfile.JSON)):
		return readReport(filepath.Join(path, resultfile.JSON))
	default:
		return r.readBelow(path)
	}
}

func (r *reader) readBelow(dir string) ([]Part, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("looking for results: %w", err)
	}
	var parts []Part
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == resultfile.LogsDir || entry.Name() == resultfile.AsideDir {
			continue
		}
		found, err := r.read(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		parts = append(parts, found...)
	}
	return parts, nil
}

func (r *reader) readFolder(dir string) ([]Part, error) {
	part, err := r.readPlan(filepath.Join(dir, resultfile.Plan))
	if err != nil {
		return nil, err
	}
	part.Dir, part.source = dir, dir
	if part.Cells, err = part.readCells(); err != nil || !part.Merged {
		return []Part{part}, err
	}
	below, err := r.readBelow(dir)
	return append([]Part{part}, below...), err
}

func (r *reader) readPlan(path string) (Part, error) {
	if err := resultfile.Load(path, &r.buffer); err != nil {
		return Part{}, err
	}
	data := r.buffer.Bytes()
	if r.lastData != nil && bytes.Equal(data, r.lastData) {
		return r.lastPlan, nil
	}
	part, err := decodePart(path, data)
	if err == nil {
		r.lastData, r.lastPlan = bytes.Clone(data), part
	}
	return part, err
}

func readReport(path string) ([]Part, error) {
	var data bytes.Buffer
	if err := resultfile.Load(path, &data); err != nil {
		return nil, err
	}
	part, err := decodePart(path, data.Bytes())
	if filepath.Base(path) == resultfile.JSON {
		part.Dir = filepath.Dir(path)
	}
	return []Part{part}, err
}

// decodePart takes a report.json, or a plan.json, which is one with no cells.
func decodePart(path string, data []byte) (Part, error) {
	var file struct {
		resultfile.Header
		Plan  Plan   `json:"plan"`
		Cells []Cell `json:"cells"`
	}
	if err := resultfile.Decode(path, data, &file); err != nil {
		return Part{}, err
	}
	if err := file.Plan.Validate(file.Cells...); err != nil {
		return Part{}, fmt.Errorf("%s: %w", path, err)
	}
	cells := slices.DeleteFunc(file.Cells, func(c Cell) bool { return c.Status == Missing })
	return Part{Merged: file.Merged, Plan: file.Plan, Cells: cells, source: path, digest: file.Plan.Digest()}, nil
}

// readCells reads the planned cells that have a file.
func (p Part) readCells() ([]Cell, error) {
	entries, err := os.ReadDir(filepath.Join(p.Dir, resultfile.CellsDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("reading results: %w", err)
	}
	var cells []Cell
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		planned, isPlanned := p.Plan.Cell(CellID(name))
		if !isJSON || !isPlanned {
			continue
		}
		var file struct {
			resultfile.Header
			Cell
		}
		path := resultfile.CellPath(p.Dir, planned.ID)
		switch err := resultfile.Read(path, &file); {
		case err != nil:
			return nil, err
		case file.PlanDigest != p.digest:
			return nil, fmt.Errorf("%s comes from a different plan than the %s beside it", path, resultfile.Plan)
		case file.ID != planned.ID:
			return nil, fmt.Errorf("%s holds another cell, %q", path, file.ID)
		}
		if err := file.validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		cells = append(cells, file.Cell)
	}
	return cells, nil
}
