package runner

import (
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
)

// Options say how started cells are run.
type Options struct {
	// Selection is how the cells were asked for, from which the commands that rerun them are made.
	Selection matrix.Selection
	Backend   e2e.Backend
	// Parallel limits the running cells. Zero means as many as the machine bears.
	Parallel int
	// Repeat is how often each scenario runs, at least once.
	Repeat int
	// Shrink has a run with random faults that fails repeated with fewer.
	Shrink bool
	// Point, unless empty, is the only one that a controller scenario tries.
	Point string
	Exec  string
	Keep  bool
	// CellTimeout counts from a cell's start, not from the preparation of its binaries. Zero means a default.
	CellTimeout time.Duration
}

// Started is the Source of the cells that watchmatrix starts, each in a worker process.
type Started struct {
	Options
	Cells    []matrix.Cell
	Binaries *binaries.Store

	progress *progress.Display
	capacity *capacity
	due      []*startedCell
}

// Kept is a cluster that was left running.
type Kept struct {
	Cell       report.CellID
	Kubeconfig string
}

// Kept gives the clusters that the run has left running.
func (s *Started) Kept() (kept []Kept) {
	for _, cell := range s.due {
		if shutdown := cell.state.shutdown; shutdown != nil && shutdown.Kubeconfig != "" {
			kept = append(kept, Kept{cell.planned.ID, shutdown.Kubeconfig})
		}
	}
	return kept
}

// jobs leaves out the cells for which the folder has a verdict that still holds.
func (s *Started) jobs(r Runner) (jobs []job, _ error) {
	s.progress = r.Progress
	sums := checksums{}
	for _, cell := range s.Cells {
		started := s.newCell(r.Dir, cell, sums.ofInputs(cell))
		if stored, found := r.Dir.Verdict(started.planned.ID); found {
			reason := s.whyStale(stored, cell, started.programs)
			if reason == "" {
				continue
			}
			s.progress.Printf("%s runs again: %s", stored.ID, reason)
			// An interrupt may keep it from being replaced.
			if err := r.Dir.RemoveCell(stored.ID); err != nil {
				return nil, err
			}
		}
		s.due, jobs = append(s.due, started), append(jobs, started)
	}
	if len(jobs) < len(s.Cells) {
		s.progress.Printf("resuming: %d of %d cells already have a verdict", len(s.Cells)-len(jobs), len(s.Cells))
	}
	return jobs, nil
}

// judgeTogether has nothing to do: a known issue must show in each cell that it applies to.
func (*Started) judgeTogether([]report.Cell) []int { return nil }
