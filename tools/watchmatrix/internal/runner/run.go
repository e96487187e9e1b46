package runner

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

// Options say how cells are run.
type Options struct {
	// Selection is how the cells were asked for, from which the commands that rerun them are made.
	Selection matrix.Selection
	Backend   e2e.Backend
	// Out is the result folder as the user named it.
	Out string
	// Parallel limits the running cells. Zero means as many as the machine bears.
	Parallel int
	// Repeat is how often each scenario runs, at least once.
	Repeat int
	Exec   string
	Keep   bool
	// CellTimeout counts from a cell's start, not from the preparation of its binaries. Zero means a default.
	CellTimeout time.Duration
}

// Runner runs cells of one plan into one result folder.
type Runner struct {
	Options
	Dir      *resultdir.Dir
	Binaries *binaries.Store
	Progress *progress.Display
}

// Kept is a cluster that was left running.
type Kept struct {
	Cell       report.CellID
	Kubeconfig string
}

// Summary is what a run came to.
type Summary struct {
	// Report has the cells that were asked for, and any others that the folder holds.
	Report report.Report
	Kept   []Kept
}

// Run runs those of the cells for which the folder has no verdict yet. One cell's trouble is recorded in that
// cell and stops no other. The error is about the folder; the summary then still has what could not be stored.
func (r Runner) Run(ctx context.Context, cells []matrix.Cell) (Summary, error) {
	earlier := report.New(r.Dir.Plan, r.Dir.Earlier...)
	stored := map[report.CellID]report.Cell{}
	for _, cell := range earlier.Cells {
		if cell.Status != report.Missing {
			stored[cell.ID] = cell
		}
	}
	var due []*cellRun
	sums := checksums{}
	for _, cell := range cells {
		run := r.newCellRun(earlier.Plan, cell)
		run.programs = sums.ofInputs(cell)
		if last := stored[idOf(cell)]; last.Status == report.Pass || last.Status == report.Fail {
			reason := r.whyStale(last, cell, run.programs)
			if reason == "" {
				continue
			}
			r.Progress.Printf("%s runs again: %s", last.ID, reason)
			delete(stored, last.ID)
			// An interrupt may keep it from being replaced.
			if err := r.Dir.RemoveCell(last.ID); err != nil {
				return Summary{}, err
			}
		}
		due = append(due, run)
	}
	if len(due) < len(cells) {
		r.Progress.Printf("resuming: %d of %d cells already have a verdict", len(cells)-len(due), len(cells))
	}

	var summary Summary
	var unstored []error
	for _, run := range r.runAll(ctx, due) {
		stored[run.planned.ID] = *run.verdict
		unstored = append(unstored, run.unstored)
		if farewell := run.told.farewell; farewell != nil && farewell.Kubeconfig != "" {
			summary.Kept = append(summary.Kept, Kept{run.planned.ID, farewell.Kubeconfig})
		}
	}

	var shown []report.CellID
	var all []report.Cell
	for id, cell := range stored {
		shown, all = append(shown, id), append(all, cell)
	}
	for _, cell := range cells {
		shown = append(shown, idOf(cell))
	}
	summary.Report = report.New(earlier.Plan, all...).Only(shown...)
	return summary, errors.Join(unstored...)
}

// runAll leaves out the cells that an interrupt kept from starting.
func (r Runner) runAll(ctx context.Context, runs []*cellRun) []*cellRun {
	r.Progress.Begin(len(runs))
	defer r.Progress.End()
	ready := r.prepareAll(ctx, runs)
	capacity := newCapacity(freeMemory(), runtime.GOMAXPROCS(0), r.Parallel, func(memoryEach int64) int { return e2e.InspectHost(ctx).MaxNodes(memoryEach) })
	var running sync.WaitGroup
	for _, run := range ready {
		place, err := capacity.admit(ctx, appetiteOf(run.job.Cell, run.job.Backend))
		if err != nil {
			break
		}
		running.Go(func() {
			defer place.leave()
			run.finish(run.run(ctx, place.started))
		})
	}
	running.Wait()
	return slices.DeleteFunc(runs, func(run *cellRun) bool { return run.verdict == nil })
}

func idOf(cell matrix.Cell) report.CellID { return report.CellID(cell.ID()) }
