package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const (
	// fleetWidth is how many addresses are checked at once.
	fleetWidth = 32
	// connectWidth lets the contexts of an address that is down share their waits.
	connectWidth = 4
)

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

// NewFleet reads the user's files and sends nothing. Any error but that of ctx is bad input.
func NewFleet(ctx context.Context, options FleetOptions, progress io.Writer) (*Fleet, error) {
	return interruptible(ctx, func(context.Context) (*Fleet, error) { return readFleet(options, progress) })
}

func readFleet(options FleetOptions, progress io.Writer) (_ *Fleet, err error) {
	f := &Fleet{out: options.Out}
	if f.known, err = loadKnownIssues(options.KnownIssues); err != nil {
		return nil, err
	}
	in, err := readInputs(options.Options, progress)
	if err != nil {
		return nil, err
	}
	names, err := options.contexts(in.kubeconfig)
	if err != nil {
		return nil, err
	}
	for _, options.Context = range names {
		f.checks = append(f.checks, &Check{
			inputs: in, options: options.Options, cluster: cluster{name: options.Context},
			started: time.Now(), inFleet: len(names) > 1,
		})
	}
	if len(names) == 1 {
		return f, f.checks[0].load()
	}
	return f, nil
}

func (o FleetOptions) contexts(file *kubeconfig) ([]string, error) {
	if len(o.Contexts) == 0 && !o.AllContexts {
		return []string{""}, nil
	}
	var names []string
	named := map[string]bool{}
	for _, name := range o.Contexts {
		if !file.has(name) {
			return nil, file.noSuchContext(name)
		}
		if !named[name] {
			names, named[name] = append(names, name), true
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
	for _, group := range f.byAddress() {
		running.Go(func() error {
			f.runInTurn(ctx, group, cells)
			return nil
		})
	}
	_ = running.Wait() // every trouble is in its cell
	for i := range cells {
		cells[i].ID = plan.Cells[i].ID
	}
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

// byAddress groups the indexes of the checks by the host and port that they reach.
func (f *Fleet) byAddress() (groups [][]int) {
	places := map[string]int{}
	for i, c := range f.checks {
		address := c.kubeconfig.address(c.options.Context)
		if _, seen := places[address]; !seen {
			places[address], groups = len(groups), append(groups, nil)
		}
		groups[places[address]] = append(groups[places[address]], i)
	}
	return groups
}

// runInTurn is for the checks of one address. Side by side they would add up to more load than a server or its proxy
// may be given, and would bring one cluster's caches up to date for each other, which hides a store that cannot.
func (f *Fleet) runInTurn(ctx context.Context, group []int, cells []report.Cell) {
	var turn sync.Mutex
	var running errgroup.Group
	running.SetLimit(connectWidth)
	for _, i := range group {
		running.Go(func() error {
			c := f.checks[i]
			if c.inFleet {
				c.problem = c.connectInFleet(ctx)
			}
			if c.inFleet && c.problem == nil {
				turn.Lock()
				defer turn.Unlock()
				c.started = time.Now()
			}
			cells[i] = c.Run(ctx)
			c.disconnect()
			return nil
		})
	}
	_ = running.Wait() // every trouble is in its cell
}

// connectInFleet makes bad input the problem of one check: a missing certificate must not stop the other clusters.
func (c *Check) connectInFleet(ctx context.Context) error {
	if c.started = time.Now(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := c.load(); err != nil {
		return err
	}
	err := safely(func() error { return c.Connect(ctx) })
	return cmp.Or(c.problem, err)
}
