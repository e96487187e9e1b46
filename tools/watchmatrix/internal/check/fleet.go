package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// fleetWidth is how many clusters are checked at once. Each takes about 25 connections.
const fleetWidth = 32

// FleetOptions are Options for any number of clusters. With no context, the current one is meant.
type FleetOptions struct {
	Options
	Contexts    []string
	AllContexts bool
	// KnownIssues is the path of a file.
	KnownIssues string
	// Out is the folder for results, which the lines to rerun leave alone.
	Out string
}

// Fleet is the checks of one or more clusters.
type Fleet struct {
	checks []*Check
	known  knownIssues
	out    string
}

// NewFleet reads the user's files and sends nothing. Any error is bad input.
func NewFleet(options FleetOptions, progress io.Writer) (*Fleet, error) {
	names, err := options.contexts()
	if err != nil {
		return nil, err
	}
	f := &Fleet{out: options.Out}
	if f.known, err = loadKnownIssues(options.KnownIssues); err != nil {
		return nil, err
	}
	for _, options.Context = range names {
		c, err := unloaded(options.Options, progress)
		if err != nil {
			return nil, err
		}
		// One context's missing certificate must not keep the other clusters from being checked.
		c.inFleet = len(names) > 1
		if c.problem = c.load(); c.problem != nil && !c.inFleet {
			return nil, c.problem
		}
		f.checks = append(f.checks, c)
	}
	return f, nil
}

func (o FleetOptions) contexts() ([]string, error) {
	if len(o.Contexts) == 0 && !o.AllContexts {
		return []string{""}, nil
	}
	file, err := o.file()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range o.Contexts {
		if _, defined := file.Contexts[name]; !defined {
			return nil, noSuchContext(name, file)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if o.AllContexts {
		names = slices.Sorted(maps.Keys(file.Contexts))
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("--all-contexts: the kubeconfig has no context")
	case len(names) > 1 && len(o.Etcd.Endpoints) > 0:
		return nil, fmt.Errorf("--etcd-endpoints are those of one cluster, and %d contexts are to be checked", len(names))
	}
	return names, nil
}

// Connect is for a fleet of one, where a resource that the cluster does not serve is bad input. Those of a larger fleet
// are connected as they are run, so that none waits for another.
func (f *Fleet) Connect(ctx context.Context) error {
	if len(f.checks) > 1 {
		return nil
	}
	return f.checks[0].Connect(ctx)
}

// Plan is what Run will do.
func (f *Fleet) Plan(tool string) report.Plan {
	var plans []report.Plan
	for _, c := range f.checks {
		plans = append(plans, c.Plan(tool))
	}
	plan := report.JoinChecks(plans...)
	plan.KnownIssues = len(f.known) > 0
	return plan
}

// Run checks the clusters side by side, and gives a cell for each of the plan.
func (f *Fleet) Run(ctx context.Context, plan report.Plan) []report.Cell {
	cells := make([]report.Cell, len(f.checks))
	var running errgroup.Group
	running.SetLimit(fleetWidth)
	for i, c := range f.checks {
		running.Go(func() error {
			if c.inFleet && c.problem == nil {
				err := safely(func() error { return c.Connect(ctx) })
				c.problem = cmp.Or(c.problem, err)
			}
			cells[i] = c.Run(ctx)
			cells[i].ID = plan.Cells[i].ID
			return nil
		})
	}
	_ = running.Wait() // every trouble is in its cell
	f.known.judge(plan, cells)
	for i, cell := range cells {
		for j, result := range cell.Results {
			if !result.Expected || result.Outcome == report.Fail {
				cell.Results[j].Rerun = f.checks[i].options.rerun(result, f.out)
			}
		}
	}
	return cells
}
