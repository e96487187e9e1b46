package runner

import (
	"context"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
)

// connectingAtOnce lets the contexts of an address that is down share their waits.
const connectingAtOnce = 4

// Live is the Source of the clusters that somebody else runs: a cell for each context, all in this process.
type Live struct {
	Plan report.Plan
	// Scenarios are those of each cell.
	Scenarios []scenarios.Scenario

	fleet *check.Fleet
}

// jobs leaves none out, as a live cluster may have changed since any stored verdict.
func (l *Live) jobs(Runner) (jobs []job, _ error) { //nolint:unparam // Source has the error
	redactor := redact.New(os.Environ())
	addresses := map[string]*address{}
	for i, cluster := range l.fleet.Clusters {
		name := cluster.Address()
		if addresses[name] == nil {
			addresses[name] = newAddress(name)
		}
		jobs = append(jobs, &liveCell{l, l.Plan.Cells[i], redactor, cluster, addresses[name]})
	}
	return jobs, nil
}

// prepare has nothing to do: each cluster is connected as it is run, so that none waits for another.
func (*Live) prepare(context.Context) {}

func (l *Live) judgeTogether(cells []report.Cell) []int {
	return markFixed(l.fleet.KnownIssues, l.Plan, cells)
}

// address is the host and port of some contexts, which take turns. Side by side they would add up to more load than a
// server or its proxy may be given, and would bring one cluster's caches up to date for each other, which hides a store
// that cannot.
type address struct {
	name     string
	admitted *semaphore.Weighted
	turn     sync.Mutex
}

func newAddress(name string) *address {
	return &address{name: name, admitted: semaphore.NewWeighted(connectingAtOnce)}
}

// liveCell is the job of checking one context.
type liveCell struct {
	*Live
	planned  report.PlannedCell
	redactor *redact.Redactor
	cluster  *check.Cluster
	address  *address
}

func (c *liveCell) request() request {
	return request{planned: c.planned, focus: c.fleet.Options.Focus, repeat: 1, redactor: c.redactor}
}

func (c *liveCell) queue() string { return c.address.name }

func (c *liveCell) admit(ctx context.Context) error { return c.address.admitted.Acquire(ctx, 1) }

func (c *liveCell) run(ctx context.Context) report.Cell {
	defer c.address.admitted.Release(1)
	if c.cluster.Connect(ctx) == nil {
		c.address.turn.Lock()
		defer c.address.turn.Unlock()
	}
	return c.cluster.Run(ctx, c.Scenarios)
}

// knownIssues leaves a pass to judgeTogether.
func (c *liveCell) knownIssues(environment report.Environment, result report.Result) []matrix.KnownIssue {
	if result.Outcome != report.Fail {
		return nil
	}
	return xslices.Filter(c.fleet.KnownIssues, func(issue matrix.KnownIssue) bool {
		return issue.AppliesTo(c.planned.Name, result.Resource, matrix.ObservedIn(environment))
	})
}

// rerun has no line for a scenario that never ran, as in a cluster that is down.
func (c *liveCell) rerun(result report.Result, out string) command {
	if result.Message == report.NoResult {
		return nil
	}
	scenario := c.Scenarios[slices.Index(c.planned.Scenarios, result.Scenario)]
	return rerunLive(c.fleet.Options, c.cluster.Context, scenario, result.Resource, out)
}
