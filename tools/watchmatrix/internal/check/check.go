// Package check runs the sweep and the scenarios on a cluster that watchmatrix did not start.
package check

import (
	"cmp"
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
	// connectLimit bounds the wait for a first answer.
	connectLimit = 25 * time.Second
	// discoveryLimit is above the 90 s for which a server that is starting is waited for.
	discoveryLimit = 3 * time.Minute
	observeLimit   = 8 * time.Second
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
		if c.samples, err = scenarios.ReadObjects(options.Sample); err != nil {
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
	noAnswer := fmt.Errorf("no answer from the API server, or from the kubeconfig's exec plugin, in %s", connectLimit)
	c.session, c.problem = within(ctx, connectLimit, noAnswer, func(ctx context.Context) (*scenarios.Session, error) {
		return scenarios.Open(ctx, c.target)
	})
	if c.problem == nil {
		c.all, c.problem = c.discover(ctx)
	}
	if c.problem != nil {
		return nil //nolint:nilerr // Run reports it
	}
	// Versions and gates only label the report. If a server is down, the scenarios say so.
	c.environment, _ = within(ctx, connectLimit, noAnswer, func(ctx context.Context) (report.Environment, error) {
		ctx, cancel := context.WithTimeout(ctx, observeLimit)
		defer cancel()
		return scenarios.Observe(ctx, c.target)
	})
	c.chosen, err = choose(c.all, c.options.Resources, c.samples)
	return err
}

func (c *Check) discover(ctx context.Context) ([]scenarios.Resource, error) {
	return within(ctx, discoveryLimit, fmt.Errorf("the API server did not say what it serves in %s", discoveryLimit), c.session.Resources)
}

// within leaves a request behind if it hangs, as exec plugins and discovery heed no context.
func within[T any](ctx context.Context, limit time.Duration, late error, request func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	var answer T
	ended := make(chan error, 1)
	go func() {
		ended <- safely(func() (err error) {
			answer, err = request(ctx)
			return err
		})
	}()
	select {
	case err := <-ended:
		return answer, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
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

// Run sweeps the resources and runs the scenarios. Whatever they create is removed, even if ctx ends or the program panics.
func (c *Check) Run(ctx context.Context) report.Cell {
	cell := report.Cell{ID: cellID, Environment: c.environment, Started: c.started}
	cell.Backend = "live"
	if c.problem == nil {
		record := func(results ...report.Result) { cell.Results = append(cell.Results, results...) }
		err := safely(func() error {
			err := c.sweep(ctx, record)
			c.runScenarios(ctx, record)
			return err
		})
		c.problem = errors.Join(cmp.Or(context.Cause(ctx), err), c.cleanUp(ctx), c.wroteNothing(cell.Results))
	}
	if c.problem != nil {
		cell.Problem = c.problem.Error()
	}
	cell.DurationMS = time.Since(c.started).Milliseconds()
	return cell
}

// sweep looks again at the end, as a server that hides whether it is ready may have been starting.
func (c *Check) sweep(ctx context.Context, record func(...report.Result)) error {
	read := func(resources []scenarios.Resource) {
		c.sayf("reading %d resources of %s", len(resources), c.cluster.name)
		record(c.session.Sweep(ctx, resources, c.cluster.namespace)...)
	}
	if len(c.chosen) > 0 {
		read(c.chosen)
		return nil
	}
	read(c.all)
	if err := c.session.Ready(ctx); err != nil {
		return fmt.Errorf("some resources may be missing: %w", err)
	}
	now, err := c.discover(ctx)
	if late := slices.DeleteFunc(now, c.wasSwept); len(late) > 0 {
		read(late)
	}
	return err
}

func (c *Check) wasSwept(resource scenarios.Resource) bool {
	return slices.ContainsFunc(c.all, func(swept scenarios.Resource) bool {
		// A group that does not answer has no kind.
		return swept.Resource == resource.Resource || resource.Kind == "" && swept.Resource.GroupVersion() == resource.Resource.GroupVersion()
	})
}

func (c *Check) runScenarios(ctx context.Context, record func(...report.Result)) {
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
				return
			}
			result := session.Run(ctx, scenario)
			record(result)
			c.sayf("%-5s %s %s", result.Outcome, result.Scenario, result.Resource)
			if result.Resource == "" {
				break // it is the same whatever the subject
			}
		}
	}
}

func (c *Check) sayf(format string, args ...any) {
	fmt.Fprintln(c.progress, render.Clean(fmt.Sprintf(format, args...)))
}
