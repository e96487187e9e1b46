// Package runner runs any plan. Its cells come from a Source: Started cells, each in a worker process, or the Live
// contexts of a kubeconfig. Scheduling, judging, redacting and storing them is the same for both.
package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

// Source is where the cells of a plan come from.
type Source interface {
	// jobs gives one for each cell that is due to run.
	jobs(Runner) ([]job, error)
	// prepare does what must be done before any of them starts.
	prepare(context.Context)
	// judgeTogether is for a rule that spans cells. It is given those of all the jobs, in their order, and returns the
	// indexes of those that it has changed.
	judgeTogether([]report.Cell) (changed []int)
}

// job is one cell of a source.
type job interface {
	request() request
	// queue names what the job shares with others. The jobs of a queue are admitted in their order.
	queue() string
	// admit waits until there is room to run.
	admit(context.Context) error
	// run gives what was observed, unjudged: a result for each run of a scenario.
	run(context.Context) report.Cell
	// knownIssues are those that bear on a result.
	knownIssues(report.Environment, report.Result) []matrix.KnownIssue
	// rerun is a command that gives the result again, with its results in that folder.
	rerun(result report.Result, out string) command
}

// request is what was asked of a cell.
type request struct {
	planned report.PlannedCell
	focus   []string
	repeat  int
	// redactor knows the secrets that the cell may come upon.
	redactor *redact.Redactor
}

// Runner runs cells of one plan into one result folder.
type Runner struct {
	Dir      *resultdir.Dir
	Progress *progress.Display
}

// Run stores each cell as it finishes. One cell's trouble is recorded in that cell and stops no other. The report has
// the cells that were asked for, and any others that the folder holds. The error is about the folder; the report then
// still has what could not be stored.
func (r Runner) Run(ctx context.Context, source Source) (report.Report, error) {
	jobs, err := source.jobs(r)
	if err != nil {
		return report.Report{}, err
	}
	r.Progress.Begin(len(jobs))
	defer r.Progress.End()
	source.prepare(ctx)

	// A job that an interrupt keeps from starting stays missing.
	cells := make([]report.Cell, len(jobs))
	for i, job := range jobs {
		cells[i] = report.Cell{ID: job.request().planned.ID, Status: report.Missing}
	}
	var unstored error
	left := len(jobs)
	for done := range schedule(ctx, jobs) {
		job, cell := jobs[done.index], &cells[done.index]
		*cell = r.finalize(job, judgeCell(job, done.cell))
		// The last cell is stored after these, or a kill in between would leave a whole folder with a false pass.
		if left--; left == 0 {
			for _, i := range source.judgeTogether(cells) {
				if cells[i] = r.finalize(jobs[i], cells[i]); i != done.index {
					unstored = errors.Join(unstored, r.Dir.WriteCell(cells[i]))
				}
			}
		}
		unstored = errors.Join(unstored, r.Dir.WriteCell(*cell))
		r.Progress.Done(string(cell.ID), summarize(*cell))
	}

	cells = slices.Concat(r.Dir.Earlier, cells)
	shown := xslices.Map(cells, func(cell report.Cell) report.CellID { return cell.ID })
	return report.New(r.Dir.Plan, cells...).Only(shown...), unstored
}

// finalize gives the copy of a judged cell from which all is made that is stored or printed.
func (r Runner) finalize(job job, cell report.Cell) report.Cell {
	request := job.request()
	preserved := append(Names(request.planned), request.planned.Name)
	for _, result := range cell.Results {
		if result.Resource != "" {
			preserved = append(preserved, result.Resource, result.APIService)
		}
	}
	cell = redact.Fields(request.redactor.Preserving(preserved...), cell)
	for i, result := range cell.Results {
		if result.Outcome == report.Fail || !result.Expected {
			cell.Results[i].Rerun = request.redactor.Command(job.rerun(result, r.Dir.Aside()))
		}
	}
	return request.planned.Complete(cell)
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

func summarize(cell report.Cell) string {
	summary := render.Status(cell)
	if !cell.Started.IsZero() {
		summary += " in " + (time.Duration(cell.DurationMS) * time.Millisecond).Round(time.Second).String()
	}
	if headline, _, _ := strings.Cut(cell.Problem, "\n"); headline != "" {
		summary += ": " + headline
	}
	return summary
}
