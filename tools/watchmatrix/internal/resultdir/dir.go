// Package resultdir writes result folders: the plan first, then a file for each cell as it finishes.
package resultdir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// ErrRefused matches the errors that come of bad input, as opposed to a failure to write.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }
func (r refusal) Unwrap() error      { return r.error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Dir is a result folder that is locked for writing.
type Dir struct {
	Plan report.Plan
	// Earlier are the cells that a resumed run had stored.
	Earlier []report.Cell

	path, digest string
	lock         *flock.Flock
}

type planFile struct {
	resultfile.Header
	Plan report.Plan `json:"plan"`
}

type cellFile struct {
	resultfile.Header
	report.Cell
}

// Create starts a run in the folder. It removes what an earlier run wrote there, and nothing else.
func Create(path string, plan report.Plan) (*Dir, error) {
	return open(path, plan, func(d *Dir) error {
		if err := d.removeEarlier(); err != nil {
			return err
		}
		return d.writePlan(false)
	})
}

// Resume carries on a run of the same plan, keeping its cells. With no earlier run it is Create.
func Resume(path string, plan report.Plan) (*Dir, error) {
	if !resultfile.Exists(filepath.Join(path, resultfile.Plan)) {
		return Create(path, plan)
	}
	return open(path, plan, func(d *Dir) error {
		parts, err := report.ReadParts("", path)
		if err != nil {
			return refusal{err}
		}
		if difference := parts[0].Plan.DifferenceFrom(plan); difference != "" {
			return refuse("cannot resume: %s holds a different plan (%s); repeat its selection, or leave out --resume", path, difference)
		}
		d.Earlier = parts[0].Cells
		return removeOwn(d.derivedFiles())
	})
}

func open(path string, plan report.Plan, prepare func(*Dir) error) (*Dir, error) {
	if err := plan.Validate(); err != nil {
		return nil, refuse("storing the plan in %s: %w", path, err)
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, refuse("%s is a file, and results need a folder", path)
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, refuseIfLasting(fmt.Errorf("making the result folder: %w", err))
	}
	d := &Dir{Plan: plan, path: path, digest: plan.Digest(), lock: flock.New(path, flock.SetFlag(os.O_RDONLY))}
	// Some network file systems cannot lock a folder; a run there goes ahead unguarded.
	if locked, err := d.lock.TryLock(); err == nil && !locked {
		return nil, refuse("another run is writing to %s: wait for it, or choose another folder with --out", path)
	}
	if err := prepare(d); err != nil {
		return nil, errors.Join(refuseIfLasting(err), d.Close())
	}
	return d, nil
}

// refuseIfLasting counts a folder that can never take results as bad input, unlike one that is merely full.
func refuseIfLasting(err error) error {
	if errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOTDIR) {
		return refusal{err}
	}
	return err
}

// Close lets another run use the folder.
func (d *Dir) Close() error { return d.lock.Close() }

// LogDir is the folder for a cell's logs. Whoever writes there makes it.
func (d *Dir) LogDir(id report.CellID) string {
	return filepath.Join(d.path, resultfile.LogsDir, string(id))
}

// Aside is the folder for results that must leave these be.
func (d *Dir) Aside() string { return filepath.Join(d.path, resultfile.AsideDir) }

// Verdict gives the Earlier cell of that ID, if it passed or failed.
func (d *Dir) Verdict(id report.CellID) (report.Cell, bool) {
	for _, cell := range d.Earlier {
		if cell.ID == id && cell.Judge() != report.Error {
			return cell, true
		}
	}
	return report.Cell{}, false
}

// WriteCell judges a finished cell against its plan and stores it atomically.
func (d *Dir) WriteCell(cell report.Cell) error {
	planned, isPlanned := d.Plan.Cell(cell.ID)
	if !isPlanned {
		return fmt.Errorf("storing a result: the cell %q is not in the plan", cell.ID)
	}
	// What could not be read back would make the whole folder unreadable.
	if err := (report.Plan{Cells: []report.PlannedCell{planned}}).Validate(cell); err != nil {
		return fmt.Errorf("storing a result: %w", err)
	}
	if err := os.MkdirAll(filepath.Join(d.path, resultfile.CellsDir), 0o755); err != nil {
		return fmt.Errorf("storing the cell %s: %w", cell.ID, err)
	}
	return resultfile.Write(resultfile.CellPath(d.path, cell.ID), &cellFile{resultfile.Header{PlanDigest: d.digest}, planned.Complete(cell)})
}

// RemoveCell withdraws a stored cell, which is then missing.
func (d *Dir) RemoveCell(id report.CellID) error {
	return removeOwn([]string{resultfile.CellPath(d.path, id)})
}

func (d *Dir) planPath() string { return filepath.Join(d.path, resultfile.Plan) }

func (d *Dir) writePlan(merged bool) error {
	return resultfile.Write(d.planPath(), &planFile{resultfile.Header{Merged: merged}, d.Plan})
}

func (d *Dir) derivedFiles() []string {
	names := []string{resultfile.JSON, resultfile.Markdown, resultfile.HTML, resultfile.JUnit}
	return xslices.Map(names, func(name string) string { return filepath.Join(d.path, name) })
}

// removeEarlier clears the way for the plan: the earlier run's files and its cells' logs.
func (d *Dir) removeEarlier() error {
	var earlier planFile
	if resultfile.Read(d.planPath(), &earlier) != nil || earlier.Plan.Validate() != nil {
		earlier.Plan.Cells = nil
	}
	files := d.derivedFiles()
	for _, cell := range slices.Concat(d.Plan.Cells, earlier.Plan.Cells) {
		files = append(files, resultfile.CellPath(d.path, cell.ID))
	}
	if err := removeOwn(append(files, d.planPath())); err != nil {
		return err
	}
	for _, cell := range earlier.Plan.Cells {
		if err := os.RemoveAll(d.LogDir(cell.ID)); err != nil {
			return fmt.Errorf("removing an earlier run's logs: %w", err)
		}
	}
	return nil
}

// removeOwn removes those of the files that exist, or none if one of them is somebody else's.
func removeOwn(paths []string) error {
	if err := checkOwn(paths); err != nil {
		return err
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("removing an earlier result: %w", err)
		}
	}
	return nil
}

func checkOwn(paths []string) error {
	for _, path := range paths {
		data, err := readHead(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("looking at an earlier result: %w", err)
		}
		if len(data) > 0 && !bytes.Contains(data, []byte(resultfile.Signature)) {
			return refuse("will not overwrite %s, which watchmatrix did not write: move it, or choose another folder with --out", path)
		}
	}
	return nil
}

// readHead gives the part of a file in which a signature stands.
func readHead(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 1<<20))
}
