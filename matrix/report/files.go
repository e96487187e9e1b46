package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// AsideDir is where, inside a result folder, results go that must not replace its own, such as a rerun's.
const AsideDir = "aside"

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

// maxFileBytes is above the report of the largest matrix with every scenario failing.
const maxFileBytes = 256 << 20

// load replaces the buffer's contents with a file's text, which Windows tools save with a byte order mark.
func load(path string, into *bytes.Buffer) error {
	file, err := os.Open(path)
	if err != nil {
		return refuse("reading results: %w", err)
	}
	defer file.Close()
	into.Reset()
	// A pipe has no size, and is read up to the limit.
	info, err := file.Stat()
	if err == nil && info.Size() <= maxFileBytes {
		_, err = into.ReadFrom(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	}
	switch {
	case err != nil:
		return refuse("reading results: %w", err)
	case max(info.Size(), int64(into.Len())) > maxFileBytes:
		return refuse("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return nil
}

func readFile[T planFile | cellFile | Report](path string) (file T, err error) {
	var data bytes.Buffer
	if err := load(path, &data); err != nil {
		return file, err
	}
	return decode[T](path, data.Bytes())
}

// decode checks the version before the shape, as a newer file may have another.
func decode[T planFile | cellFile | Report](path string, data []byte) (T, error) {
	var file T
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

// storedPlan is a plan.json that has been found valid.
type storedPlan struct {
	digestedPlan
	merged bool
}

func readPlan(dir string) (storedPlan, error) { return new(planReader).read(dir) }

// planReader decodes a plan once however many folders hold it. With a job for each cell, every
// cell comes with the whole plan, and a merge would otherwise cost the square of their number.
type planReader struct {
	buffer   bytes.Buffer
	lastData []byte
	last     storedPlan
}

func (r *planReader) read(dir string) (storedPlan, error) {
	path := filepath.Join(dir, planName)
	if err := load(path, &r.buffer); err != nil {
		return storedPlan{}, err
	}
	data := r.buffer.Bytes()
	if r.lastData != nil && bytes.Equal(data, r.lastData) {
		return r.last, nil
	}
	file, err := decode[planFile](path, data)
	if err != nil {
		return storedPlan{}, err
	}
	if err := file.Plan.validate(); err != nil {
		return storedPlan{}, refuse("%s: %w", path, err)
	}
	r.lastData, r.last = bytes.Clone(data), storedPlan{file.Plan.digested(), file.Merged}
	return r.last, nil
}

// readCells reads the planned cells that have a file.
func readCells(dir string, plan digestedPlan) ([]Cell, error) {
	entries, err := os.ReadDir(filepath.Join(dir, cellsDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, refuse("reading results: %w", err)
	}
	var cells []Cell
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		planned, isPlanned := plan.Cell(CellID(name))
		if !isJSON || !isPlanned {
			continue
		}
		path := cellPath(dir, planned.ID)
		file, err := readFile[cellFile](path)
		switch {
		case err != nil:
			return nil, err
		case file.PlanDigest != plan.digest:
			return nil, refuse("%s comes from a different plan than the %s beside it", path, planName)
		case file.ID != planned.ID:
			return nil, refuse("%s holds another cell, %q", path, file.ID)
		}
		if err := file.validate(plan.Plan); err != nil {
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
