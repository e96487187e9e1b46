package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// A cell's default deadline is there to end a hang, so it is far above what a starved machine needs.
const (
	timeoutPerRound = 15 * time.Minute
	timeoutForExec  = time.Hour
	// shrinkRounds is above how often a scenario runs itself again with fewer faults.
	shrinkRounds = 25
)

// startedCell is the job of starting one cell and testing it.
type startedCell struct {
	*Started
	planned  report.PlannedCell
	job      worker.Job
	programs map[string]string

	backendReason string
	// obstacle is why the cell cannot start.
	obstacle  error
	admission admission
	state     workerState
}

func (s *Started) newCell(dir *resultdir.Dir, cell matrix.Cell, programs map[string]string) *startedCell {
	planned, _ := dir.Plan.Cell(cell.ID())
	return &startedCell{Started: s, planned: planned, programs: programs, job: worker.Job{
		Cell:     cell,
		Backend:  s.Backend,
		LogDir:   dir.LogDir(planned.ID),
		CacheDir: s.Binaries.Dir(),
		Source:   s.Binaries.Source(),
		Keep:     s.Keep,
		Repeat:   s.Repeat,
		Shrink:   s.Shrink,
		Point:    s.Point,
		Exec:     s.Exec,
	}}
}

func (c *startedCell) request() request {
	return request{planned: c.planned, focus: c.job.Cell.Focus, repeat: c.Repeat, redactor: c.job.Redactor()}
}

// queue keeps a cell that cannot start from waiting for room.
func (c *startedCell) queue() string {
	if c.obstacle != nil {
		return ""
	}
	return "this machine"
}

func (c *startedCell) admit(ctx context.Context) (err error) {
	if c.obstacle == nil {
		c.admission, err = c.capacity.admit(ctx, estimateOf(c.job.Cell, c.job.Backend))
	}
	return err
}

func (c *startedCell) knownIssues(environment report.Environment, result report.Result) []matrix.KnownIssue {
	cell, observed := c.job.Cell, matrix.ObservedIn(environment)
	// The built-in ones are about upstream's servers.
	if !cell.APIService.IsZero() && result.APIService != "" {
		return cell.OwnExpectations(observed)
	}
	return cell.Expectations(observed)
}

func (c *startedCell) rerun(result report.Result, out string) command {
	return c.rerunStarted(c.job.Cell, c.job.Backend, result, out)
}

func (c *startedCell) run(ctx context.Context) report.Cell {
	cell := report.Cell{BackendReason: c.backendReason, Programs: c.programs}
	cell.Backend = string(c.job.Backend)
	if c.obstacle != nil {
		cell.Problem = c.obstacle.Error()
		return cell
	}
	defer c.admission.leave()
	started := time.Now()
	if err := c.runWorker(ctx); err != nil {
		cell.Problem = err.Error()
	}
	if c.state.environment != nil {
		cell.Environment = *c.state.environment
	}
	cell.Started, cell.DurationMS, cell.Results = started.UTC(), time.Since(started).Milliseconds(), c.state.results
	return cell
}

// runWorker gives what ended the cell early, if anything did.
func (c *startedCell) runWorker(ctx context.Context) error {
	c.progress.Step(string(c.planned.ID), "starting")
	limit := c.timeout()
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var death error
	c.state, death = supervise(limited, c.job, func(state workerState) {
		if state.environment != nil {
			c.admission.started()
		}
		c.progress.Detail(string(c.planned.ID), c.activity(state))
	})

	var problem, leftOver error
	switch {
	case c.state.problem == "" && len(c.state.results) == len(c.dueResults()):
		// Every verdict is in. Whatever befell the worker afterwards takes nothing from them.
		if death != nil {
			c.note("after its last result, %v", death)
		}
	case ctx.Err() != nil:
		problem = errors.New("the run was interrupted")
	case limited.Err() != nil:
		problem = fmt.Errorf("the cell did not finish within %s (see --cell-timeout)", limit)
	case c.state.problem != "":
		problem = errors.New(c.state.problem)
	default:
		problem = death
	}
	if problem != nil && c.state.execStarted {
		problem = fmt.Errorf("%w\nthe command given to --exec had not ended%s", problem, worker.ExecTail(c.job.LogDir))
	}
	if death != nil {
		leftOver = c.removeCluster(ctx)
	}
	for _, line := range c.state.notes {
		c.note("%s", line)
	}
	return errors.Join(problem, leftOver)
}

// note prints a line about the cell.
func (c *startedCell) note(format string, args ...any) {
	c.progress.Printf("%s: %s", c.planned.ID, fmt.Sprintf(format, args...))
}

func (c *startedCell) timeout() time.Duration {
	if c.CellTimeout > 0 {
		return c.CellTimeout
	}
	limit := time.Duration(c.Repeat) * (timeoutPerRound + 2*c.job.Cell.Duration)
	if c.Shrink {
		limit *= shrinkRounds
	}
	if c.job.Cell.Client != nil {
		limit *= 3 // its instances may have to run in turn
	}
	if c.Exec != "" {
		limit += timeoutForExec
	}
	return limit
}

// removeCluster is for a worker that could not.
func (c *startedCell) removeCluster(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), worker.TeardownLimit)
	defer cancel()
	if err := e2e.Remove(ctx, c.job.Cell, c.job.ClusterOptions(c.Binaries, c.note)); err != nil {
		return fmt.Errorf("the cluster %s may be left over (\"watchmatrix clean\" removes it): %w", c.job.Name, err)
	}
	return nil
}

// dueResults are those that the worker is to send. Those of scenarios that overlap come out of order.
func (c *startedCell) dueResults() []report.ScenarioID {
	var due []report.ScenarioID
	for round := range c.Repeat {
		for _, id := range c.planned.Scenarios {
			if round >= c.Repeat-runsOf(id, c.Repeat) {
				due = append(due, id)
			}
		}
	}
	return due
}

func (c *startedCell) activity(state workerState) string {
	left, done := c.dueResults(), len(state.results)
	for _, result := range state.results {
		if i := slices.Index(left, result.Scenario); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	if state.problem != "" || len(left) == 0 {
		return "finishing"
	}
	return fmt.Sprintf("%d/%d %s", done+1, done+len(left), left[0])
}
