package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	// connectLimit bounds the wait for a first answer.
	connectLimit = 25 * time.Second
	observeLimit = 8 * time.Second
)

// Cluster is one context of a Fleet.
type Cluster struct {
	// Context is empty for the kubeconfig's current one.
	Context string

	fleet  *Fleet
	loaded loadedContext
	target scenarios.Target

	// These are set by connect.
	started     time.Time
	session     *scenarios.Session
	environment report.Environment
	served      []scenarios.Resource
	// chosen is empty unless the user named resources.
	chosen []scenarios.Resource
	// problem is why the cluster cannot be checked.
	problem error

	mu sync.Mutex
	// transports hold the connections that the check has opened.
	transports []http.RoundTripper
}

// Name is what reports call the cluster. That of the current context is known once it is connected.
func (c *Cluster) Name() string { return c.loaded.name }

// Address is the host and port of the cluster's server, or empty if that is not known.
func (c *Cluster) Address() string { return c.fleet.kubeconfig.address(c.Context) }

// Connect finds out what the cluster serves, unless that has been tried. Run reports its error too.
func (c *Cluster) Connect(ctx context.Context) error {
	if c.started.IsZero() {
		err := panics.Catch(func() error { return c.connect(ctx) })
		c.problem = cmp.Or(c.problem, err)
	}
	return c.problem
}

// connect returns only bad input. A cluster that does not answer has a problem.
func (c *Cluster) connect(ctx context.Context) (err error) {
	c.started = time.Now()
	if err := c.load(ctx); err != nil {
		return err
	}
	noAnswer := fmt.Errorf("no answer from the API server in %s", connectLimit)
	if c.problem = c.logIn(ctx); c.problem == nil {
		c.session, c.problem = within(ctx, connectLimit, noAnswer, func(ctx context.Context) (*scenarios.Session, error) {
			return scenarios.Open(ctx, c.target)
		})
	}
	if c.problem == nil {
		c.served, c.problem = c.session.Resources(ctx)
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
	c.chosen, err = c.fleet.choose(c.served)
	c.session.Only(c.chosen)
	return err
}

// load reads the context's credentials, and sends nothing.
func (c *Cluster) load(ctx context.Context) error {
	o := c.fleet.Options
	loaded, err := c.loadContext(ctx, c.fleet.kubeconfig, c.Context)
	if err != nil {
		return err
	}
	live := &scenarios.Live{Name: loaded.name, Log: c.logf, Namespace: loaded.namespace, AllVersions: o.AllVersions, Idle: o.Idle, Prepared: o.Write}
	if !o.UpgradeTo.IsZero() {
		live.UpgradeTo = semver.MustParse(o.UpgradeTo.String())
	}
	if !o.UpgradeEtcdTo.IsZero() {
		live.UpgradeEtcdTo = semver.MustParse(o.UpgradeEtcdTo.String())
	}
	if len(o.Namespaces) > 0 {
		live.Namespace, live.Within = o.Namespaces[0], xslices.Unique(o.Namespaces)
	}
	c.loaded, c.target = loaded, scenarios.Target{Config: loaded.config, Etcd: c.fleet.etcd, Live: live}
	if c.target.Direct, err = c.directConfig(ctx); err != nil {
		return fmt.Errorf("--direct: %w", err)
	}
	for _, config := range c.configs() {
		config.Wrap(c.noteTransport)
	}
	return nil
}

// loadContext can be interrupted, as a certificate may be a pipe.
func (c *Cluster) loadContext(ctx context.Context, file *kubeconfig, name string) (loadedContext, error) {
	return interruptible(ctx, func(context.Context) (loadedContext, error) { return file.load(name, c.fleet.Options.As) })
}

// directConfig takes the context of the same name. For one cluster the current one will do, and one of a fleet may have none.
func (c *Cluster) directConfig(ctx context.Context) (*rest.Config, error) {
	file, name := c.fleet.direct, ""
	switch {
	case file != nil && file.has(c.loaded.context):
		name = c.loaded.context
	case file == nil || !c.fleet.isAlone():
		return nil, nil
	}
	direct, err := c.loadContext(ctx, file, name)
	return direct.config, err
}

func (c *Cluster) configs() []*rest.Config {
	if c.target.Direct == nil {
		return []*rest.Config{c.target.Config}
	}
	return []*rest.Config{c.target.Config, c.target.Direct}
}

func (c *Cluster) noteTransport(transport http.RoundTripper) http.RoundTripper {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transports = append(c.transports, transport)
	return transport
}

// disconnect leaves no idle connection to count against the next check of the same address.
func (c *Cluster) disconnect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, transport := range c.transports {
		utilnet.CloseIdleConnectionsFor(transport)
	}
}

// Run follows Connect. Whatever the scenarios create is removed, even if ctx ends or the program panics.
func (c *Cluster) Run(ctx context.Context, list []scenarios.Scenario) report.Cell {
	defer c.disconnect()
	cell := report.Cell{Environment: c.environment, Started: c.started}
	cell.Backend = "live"
	if c.problem == nil {
		if !c.fleet.isAlone() {
			cell.Started = time.Now() // it may have waited for its turn
		}
		err := panics.Catch(func() error {
			cell.Components = c.session.APIServers(ctx)
			return c.session.RunAll(ctx, list, func(result report.Result) {
				cell.Results = append(cell.Results, result)
				if !slices.ContainsFunc(list, func(s scenarios.Scenario) bool {
					return s.ID == result.Scenario && s.Scope == scenarios.ScopeEachResource
				}) {
					c.logf("%-5s %s %s", result.Outcome, result.Scenario, result.Resource)
				}
			})
		})
		cell.Forecast = c.session.Forecast()
		c.problem = errors.Join(cmp.Or(context.Cause(ctx), err), c.cleanUp(ctx))
	}
	if c.problem != nil {
		cell.Problem = c.problem.Error()
		// What was not seen may hold what breaks.
		if to := c.fleet.Options.UpgradeTo; !to.IsZero() && (cell.Forecast == nil || cell.Forecast.Verdict == report.Safe) {
			cell.Forecast = &report.Forecast{
				To: to.String(), Verdict: report.Unknown,
				Prospects: []report.Prospect{{Verdict: report.Unknown, Reason: "the check could not be completed"}},
			}
		}
	}
	cell.DurationMS = time.Since(cell.Started).Milliseconds()
	return cell
}

func (c *Cluster) logf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if !c.fleet.isAlone() {
		line = c.Name() + ": " + line
	}
	c.fleet.logf("%s", line)
}
