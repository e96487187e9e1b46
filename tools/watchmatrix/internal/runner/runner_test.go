package runner

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

// fakeJob gives its results after some time.
type fakeJob struct {
	planned report.PlannedCell
	focus   []string
	repeat  int
	known   []matrix.KnownIssue
	results []report.Result
	takes   time.Duration
}

func newFakeJob(id string, takes time.Duration, results ...report.Result) *fakeJob {
	planned := report.PlannedCell{ID: report.CellID(id), Scenarios: []report.ScenarioID{stream}}
	return &fakeJob{planned: planned, repeat: 1, results: results, takes: takes}
}

func (j *fakeJob) request() request {
	return request{j.planned, j.focus, j.repeat, redact.New([]string{"DB_PASSWORD=postgres"})}
}

func (j *fakeJob) queue() string               { return string(j.planned.ID) }
func (j *fakeJob) admit(context.Context) error { return nil }

func (j *fakeJob) run(context.Context) report.Cell {
	time.Sleep(j.takes)
	return report.Cell{Results: j.results}
}

func (j *fakeJob) knownIssues(report.Environment, report.Result) []matrix.KnownIssue { return j.known }

func (j *fakeJob) rerun(report.Result, string) command { return newCommand("again") }

// fakeSource has a fleet's rule for its known issues.
type fakeSource struct {
	all   []job
	known []matrix.KnownIssue
	plan  report.Plan
}

func (s *fakeSource) jobs(Runner) ([]job, error) { return s.all, nil }
func (s *fakeSource) prepare(context.Context)    {}

func (s *fakeSource) judgeTogether(cells []report.Cell) []int {
	return markFixed(s.known, s.plan, cells)
}

// start runs the source, and gives a way to read its folder at any time.
func (s *fakeSource) start(ctx context.Context, t *testing.T) (stored func() report.Report, result <-chan report.Report) {
	g, path := NewWithT(t), t.TempDir()
	for _, job := range s.all {
		s.plan.Cells = append(s.plan.Cells, job.request().planned)
	}
	dir, err := resultdir.Create(path, s.plan)
	g.Expect(err).NotTo(HaveOccurred())
	ended := make(chan report.Report, 1)
	go func() {
		defer dir.Close()
		r, err := Runner{Dir: dir, Progress: progress.New(io.Discard, nil)}.Run(ctx, s)
		if err != nil {
			t.Error(err)
		}
		ended <- r
	}()
	return func() report.Report {
		synctest.Wait()
		r, err := report.Merge(path)
		g.Expect(err).NotTo(HaveOccurred())
		return r
	}, ended
}

func haveStatuses(statuses ...report.Outcome) OmegaMatcher {
	return WithTransform(func(r report.Report) (all []report.Outcome) {
		for _, cell := range r.Cells {
			all = append(all, cell.Status)
		}
		return all
	}, Equal(statuses))
}

func TestACellIsStoredAsItFinishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		source := fakeSource{all: []job{newFakeJob("slow", time.Hour, ran(report.Fail, "lost-event")), newFakeJob("quick", 0, ran(report.Pass, ""))}}
		stored, result := source.start(t.Context(), t)
		g.Expect(stored()).To(haveStatuses(report.Missing, report.Pass))
		g.Expect(<-result).To(haveStatuses(report.Fail, report.Pass))
		g.Expect(stored()).To(haveStatuses(report.Fail, report.Pass))
	})
}

func TestAKnownIssueThatShowsNowhereIsNewsInTheFolderToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		source := fakeSource{
			all:   []job{newFakeJob("quick", 0, ran(report.Pass, "")), newFakeJob("slow", time.Hour, ran(report.Pass, ""))},
			known: []matrix.KnownIssue{{Scenario: string(stream), Violation: "lost-event"}},
		}
		stored, result := source.start(t.Context(), t)
		g.Expect(stored().Verdict(false)).To(Equal(report.Verdict{ExitStatus: 3, Reason: "1 planned cell is missing"}))
		g.Expect((<-result).Cells[0].Results).To(ConsistOf(And(HaveField("Expected", false), HaveField("Rerun", "watchmatrix again"))))
		g.Expect(stored().Verdict(false)).To(Equal(report.Verdict{ExitStatus: 1, Reason: "1 known issue that passed"}))
	})
}

func TestAnInterruptLeavesTheCellsThatHadNotStartedMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		var source fakeSource
		for i := range queuesAtOnce + 1 {
			source.all = append(source.all, newFakeJob(fmt.Sprint(i), time.Hour, ran(report.Pass, "")))
		}
		ctx, interrupt := context.WithCancel(t.Context())
		_, result := source.start(ctx, t)
		synctest.Wait()
		interrupt()
		cells := (<-result).Cells
		g.Expect(cells[:queuesAtOnce]).To(HaveEach(HaveField("Status", report.Pass)))
		g.Expect(cells[queuesAtOnce].Status).To(Equal(report.Missing))
	})
}

func TestSecretsAreRedactedButNotTheNamesOfResources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := ran(report.Fail, "lost-event")
		failure.Resource, failure.Message = "postgresqls.example.test", "postgresqls.example.test refused postgres"
		stored, _ := (&fakeSource{all: []job{newFakeJob("a", 0, failure)}}).start(t.Context(), t)
		NewWithT(t).Expect(stored().Cells[0].Results).To(ConsistOf(And(
			HaveField("Resource", failure.Resource), HaveField("Message", "postgresqls.example.test refused ***"))))
	})
}

func TestANamedScenarioThatDoesNotApplyIsUntested(t *testing.T) {
	for pattern, untested := range map[string]int{string(stream): 1, "watchlist/*": 0} {
		job := newFakeJob("a", 0)
		job.focus = []string{pattern}
		cell := judgeCell(job, report.Cell{Results: []report.Result{{Scenario: stream, Outcome: report.Skip, Inapplicable: true}}})
		NewWithT(t).Expect(job.planned.Complete(cell).Untested).To(HaveLen(untested), pattern)
	}
}
