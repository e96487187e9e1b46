package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// A cell's default deadline is there to end a hang, so it is far above what a starved machine needs.
const (
	timeoutPerRound = 15 * time.Minute
	timeoutForExec  = time.Hour
)

// cellRun takes one cell from the plan to its stored result.
type cellRun struct {
	Runner
	planned report.PlannedCell
	job     worker.Job

	programs      map[string]string
	backendReason string
	started       time.Time
	told          transcript

	// verdict is set by finish, and unstored is why it could not be written.
	verdict  *report.Cell
	unstored error
}

func (r Runner) newCellRun(plan report.Plan, cell matrix.Cell) *cellRun {
	planned, _ := plan.Cell(idOf(cell))
	return &cellRun{Runner: r, planned: planned, job: worker.Job{
		Cell:     cell,
		Backend:  r.Backend,
		LogDir:   r.Dir.LogDir(planned.ID),
		CacheDir: r.Binaries.Dir(),
		Source:   r.Binaries.Source(),
		Keep:     r.Keep,
		Repeat:   r.Repeat,
		Exec:     r.Exec,
	}}
}

// finish judges and stores the cell. The problem is what ended it early, if anything did.
func (c *cellRun) finish(problem error) {
	cell := c.result(problem)
	c.verdict, c.unstored = &cell, c.Dir.WriteCell(cell)

	summary := render.Status(cell)
	if !c.started.IsZero() {
		summary += " in " + time.Since(c.started).Round(time.Second).String()
	}
	if headline, _, _ := strings.Cut(cell.Problem, "\n"); headline != "" {
		summary += ": " + headline
	}
	c.Progress.Done(string(cell.ID), summary)
}

// run sees the cell's worker to its end, and calls onReady once the cluster is up.
func (c *cellRun) run(ctx context.Context, onReady func()) error {
	c.started = time.Now()
	c.Progress.Step(string(c.planned.ID), "starting")
	limit := c.timeout()
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var death error
	c.told, death = supervise(limited, c.job, func(told transcript) {
		if told.environment != nil {
			onReady()
		}
		c.Progress.Detail(string(c.planned.ID), c.activity(told))
	})

	var problem, leftOver error
	switch {
	case c.told.problem == "" && len(c.told.results) == len(c.agenda()):
		// Every verdict is in. Whatever befell the worker afterwards takes nothing from them.
		if death != nil {
			c.Progress.Printf("%s: after its last result, %v", c.planned.ID, death)
		}
	case ctx.Err() != nil:
		problem = errors.New("the run was interrupted")
	case limited.Err() != nil:
		problem = fmt.Errorf("the cell did not finish within %s (see --cell-timeout)", limit)
	case c.told.problem != "":
		problem = errors.New(c.told.problem)
	default:
		problem = death
	}
	if problem != nil && c.told.execStarted {
		problem = fmt.Errorf("%w\nthe command given to --exec had not ended%s", problem, worker.ExecTail(c.job.LogDir))
	}
	if death != nil {
		leftOver = c.sweep(ctx)
	}
	for _, line := range c.told.notes {
		c.note("%s", line)
	}
	return errors.Join(problem, leftOver)
}

// Names are the IDs of cells and of their scenarios, which no redaction may damage.
func Names(cells ...report.PlannedCell) (names []string) {
	for _, cell := range cells {
		names = append(names, string(cell.ID))
		for _, id := range cell.Scenarios {
			names = append(names, string(id))
		}
	}
	return names
}

// note prints a line about the cell.
func (c *cellRun) note(format string, args ...any) {
	c.Progress.Printf("%s: %s", c.planned.ID, fmt.Sprintf(format, args...))
}

func (c *cellRun) timeout() time.Duration {
	if c.CellTimeout > 0 {
		return c.CellTimeout
	}
	limit := time.Duration(c.Repeat) * timeoutPerRound
	if c.job.Cell.Client != nil {
		limit *= 3 // its copies may have to run in turn
	}
	if c.Exec != "" {
		limit += timeoutForExec
	}
	return limit
}

// sweep removes the cluster of a worker that could not.
func (c *cellRun) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), worker.TeardownLimit)
	defer cancel()
	if err := e2e.Remove(ctx, c.job.Cell, c.job.ClusterOptions(c.Binaries, c.note)); err != nil {
		return fmt.Errorf("the cluster %s may be left over (\"watchmatrix clean\" removes it): %w", c.job.Name, err)
	}
	return nil
}

// agenda lists the results that are due from the worker. Those of scenarios that overlap come out of order.
func (c *cellRun) agenda() []report.ScenarioID {
	var agenda []report.ScenarioID
	for round := range c.Repeat {
		for _, id := range c.planned.Scenarios {
			if round >= c.Repeat-runsOf(id, c.Repeat) {
				agenda = append(agenda, id)
			}
		}
	}
	return agenda
}

func (c *cellRun) activity(told transcript) string {
	left, done := c.agenda(), len(told.results)
	for _, result := range told.results {
		if i := slices.Index(left, result.Scenario); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	if told.problem != "" || len(left) == 0 {
		return "finishing"
	}
	return fmt.Sprintf("%d/%d %s", done+1, done+len(left), left[0])
}

func (c *cellRun) result(problem error) report.Cell {
	cell := report.Cell{ID: c.planned.ID, BackendReason: c.backendReason, Programs: c.programs}
	if c.told.environment != nil {
		cell.Environment = *c.told.environment
	} else {
		cell.Backend = string(c.job.Backend)
	}
	if !c.started.IsZero() {
		cell.Started, cell.DurationMS = c.started.UTC(), time.Since(c.started).Milliseconds()
	}

	var problems []string
	cell.Results, problems = judge(c.planned.Scenarios, c.Repeat, c.told.results, c.job.Cell.Expectations(matrix.ObservedIn(cell.Environment)))
	if problem != nil {
		problems = append([]string{problem.Error()}, problems...)
	}
	cell.Problem = strings.Join(problems, "\n")
	// Verdicts are reached on the text as it came. All that is stored or printed of the cell is made from this copy.
	redactor := c.job.Redactor()
	cell = redact.Fields(redactor.Sparing(Names(c.planned)...), cell)
	for i, result := range cell.Results {
		// Whoever names a scenario wants its verdict, whether it applies or not.
		if slices.Contains(c.job.Cell.Focus, string(result.Scenario)) {
			cell.Results[i].Inapplicable = false
		}
		if result.Outcome == report.Fail || !result.Expected {
			cell.Results[i].Rerun = redactor.Command(c.rerunWords(c.job.Cell, c.job.Backend, result.Scenario))
		}
	}
	return report.New(report.Plan{Cells: []report.PlannedCell{c.planned}}, cell).Cells[0]
}
