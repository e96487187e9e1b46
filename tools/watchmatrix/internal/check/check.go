// Package check runs the sweep and the scenarios on a cluster that watchmatrix did not start.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

const (
	cellID report.CellID = "check"
	// connectLimit bounds all that comes before the first probe.
	connectLimit = 25 * time.Second
	observeLimit = 8 * time.Second
	cleanupLimit = 3 * time.Minute
)

// Options are what the user asked for.
type Options struct {
	Access
	Etcd      EtcdAccess
	Resources []string
	Write     bool
	// Sample is the path of a file of objects.
	Sample string
}

// Check is one check of one cluster.
type Check struct {
	options  Options
	cluster  cluster
	target   scenarios.Target
	samples  []*unstructured.Unstructured
	progress io.Writer
	started  time.Time

	connection
}

// connection is what Connect found.
type connection struct {
	session     *scenarios.Session
	environment report.Environment
	all         []scenarios.Resource
	// chosen is empty unless the user named resources.
	chosen []scenarios.Resource
	// problem is why the cluster cannot be checked.
	problem error
}

// New reads the user's files and sends nothing. Any error is bad input.
func New(options Options, progress io.Writer) (*Check, error) {
	c := &Check{options: options, progress: progress, started: time.Now()}
	var err error
	if options.Sample != "" {
		if !options.Write {
			return nil, errors.New("--sample is an object to write, so it needs --write")
		}
		if c.samples, err = readSamples(options.Sample); err != nil {
			return nil, fmt.Errorf("--sample: %w", err)
		}
	}
	if c.target.Etcd, err = options.Etcd.load(); err != nil {
		return nil, err
	}
	c.cluster, err = options.load()
	c.target.Config = c.cluster.config
	return c, err
}

// Connect finds out what the cluster serves. An error is a resource that it does not serve; a cluster that does
// not answer is for Run to report.
func (c *Check) Connect(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, connectLimit, fmt.Errorf("no answer from the API server, or from the kubeconfig's exec plugin, in %s", connectLimit))
	defer cancel()
	// Exec plugins and discovery heed no context, so they are left behind if they hang.
	connected := make(chan connection, 1)
	go func() { connected <- connect(ctx, c.target) }()
	select {
	case c.connection = <-connected:
	case <-ctx.Done():
		c.problem = context.Cause(ctx)
	}
	if c.problem == nil {
		c.chosen, err = choose(c.all, c.options.Resources, c.samples)
	}
	return err
}

func connect(ctx context.Context, target scenarios.Target) (c connection) {
	if c.session, c.problem = scenarios.Open(ctx, target); c.problem != nil {
		return c
	}
	// Versions and gates only label the report. If a server is down, the scenarios say so.
	observing, cancel := context.WithTimeout(ctx, observeLimit)
	defer cancel()
	c.environment, _ = scenarios.Observe(observing, target)
	c.all, c.problem = c.session.Resources(ctx)
	return c
}

// scenarios are those that are safe on a live cluster, and that the options allow.
func (c *Check) scenarios() []scenarios.Scenario {
	defaults, _ := scenarios.Select(nil, nil) // only a name can be wrong
	return slices.DeleteFunc(defaults, func(s scenarios.Scenario) bool {
		if s.Suite() == "storage" {
			return !s.ReadOnly || c.target.Etcd == nil
		}
		return s.Disruptive || !c.options.Write
	})
}

// Plan is what Run will do.
func (c *Check) Plan(tool string) report.Plan {
	cell := report.PlannedCell{ID: cellID, Name: c.cluster.name, Scenarios: []report.ScenarioID{scenarios.SweepID}}
	for _, scenario := range c.scenarios() {
		cell.Scenarios = append(cell.Scenarios, scenario.ID)
	}
	if c.options.As != "" {
		cell.Settings = []string{"as " + c.options.As}
	}
	plan := report.Plan{Tool: tool, Cells: []report.PlannedCell{cell}, AlwaysStrict: true}
	if !c.options.Write {
		plan.Partial = append(plan.Partial, "the check only read; --write adds the scenarios that write")
	}
	if len(c.chosen) > 0 {
		plan.Partial = append(plan.Partial, "only the named resources were checked")
	}
	return plan
}

// Run sweeps the resources and runs the scenarios. Whatever they create is removed, even if ctx ends.
func (c *Check) Run(ctx context.Context) report.Cell {
	cell := report.Cell{ID: cellID, Environment: c.environment, Started: c.started}
	cell.Backend = "live"
	if c.problem == nil {
		cell.Results = c.sweep(ctx)
		cell.Results = append(cell.Results, c.runScenarios(ctx)...)
		c.problem = errors.Join(context.Cause(ctx), c.cleanUp(ctx), c.wroteNothing(cell.Results))
	}
	if c.problem != nil {
		cell.Problem = c.problem.Error()
	}
	cell.DurationMS = time.Since(c.started).Milliseconds()
	return cell
}

func (c *Check) sweep(ctx context.Context) []report.Result {
	resources := c.all
	if len(c.chosen) > 0 {
		resources = c.chosen
	}
	c.sayf("reading %d resources of %s", len(resources), c.cluster.name)
	return c.session.Sweep(ctx, resources, c.cluster.namespace)
}

func (c *Check) runScenarios(ctx context.Context) (results []report.Result) {
	sessions := []*scenarios.Session{c.session}
	if c.options.Write && ctx.Err() == nil {
		c.sayf("--write creates the following, and removes it afterwards:")
		for _, line := range c.session.Creates() {
			c.sayf("  %s", line)
		}
		for i, resource := range c.chosen {
			c.sayf("  %s, with the same label", resource.Name)
			sessions = append(sessions[:i], c.session.With(resource.Subject))
		}
	}
	for _, scenario := range c.scenarios() {
		for _, session := range sessions {
			if ctx.Err() != nil {
				return results
			}
			result := session.Run(ctx, scenario)
			results = append(results, result)
			c.sayf("%-5s %s %s", result.Outcome, result.Scenario, result.Resource)
			if result.Resource == "" {
				break // it is the same whatever the subject
			}
		}
	}
	return results
}

func (c *Check) cleanUp(ctx context.Context) error {
	if !c.options.Write {
		return nil
	}
	c.sayf("removing what was created")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
	defer cancel()
	if err := c.session.Close(ctx); err != nil {
		return fmt.Errorf("some of what was created is left: %w", err)
	}
	return nil
}

func (c *Check) sayf(format string, args ...any) {
	fmt.Fprintln(c.progress, render.Clean(fmt.Sprintf(format, args...)))
}
