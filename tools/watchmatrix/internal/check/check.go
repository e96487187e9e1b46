// Package check runs the sweep and the scenarios on a cluster that watchmatrix did not start.
package check

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/internal/objects"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

const (
	cellID report.CellID = "check"
	// connectLimit bounds the wait for a first answer.
	connectLimit = 25 * time.Second
	observeLimit = 8 * time.Second
)

// Check is one check of one cluster.
type Check struct {
	*inputs
	options Options
	cluster cluster
	target  scenarios.Target
	started time.Time
	inFleet bool

	connection

	mu sync.Mutex
	// transports hold the connections that the check has opened.
	transports []http.RoundTripper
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

// inputs are what the checks of a fleet share, and do not change.
type inputs struct {
	kubeconfig *kubeconfig
	// direct is nil without --direct.
	direct    *kubeconfig
	etcd      scenarios.Etcd
	samples   []*unstructured.Unstructured
	scenarios []scenarios.Scenario
	progress  io.Writer
}

func readInputs(options Options, progress io.Writer) (_ *inputs, err error) {
	in := &inputs{progress: progress}
	if err := options.validate(); err != nil {
		return nil, err
	}
	if options.Sample != "" {
		if in.samples, err = objects.Read(options.Sample); err != nil {
			return nil, fmt.Errorf("--sample: %w", err)
		}
	}
	if in.etcd, err = options.Etcd.load(); err != nil {
		return nil, err
	}
	if in.scenarios, err = options.selectScenarios(); err != nil {
		return nil, err
	}
	if options.Direct != "" {
		if in.direct, err = readKubeconfig(options.Direct); err != nil {
			return nil, fmt.Errorf("--direct: %w", err)
		}
	}
	in.kubeconfig, err = readKubeconfig(options.Kubeconfig)
	return in, err
}

// load reads the context's credentials, and sends nothing.
func (c *Check) load() error {
	loaded, err := c.kubeconfig.cluster(c.options.Context, c.options.As)
	if err != nil {
		return err
	}
	c.cluster, c.target.Config, c.target.Etcd = loaded, loaded.config, c.etcd
	c.target.Live = &scenarios.Live{
		Name: c.cluster.name, Log: c.sayf, Namespace: c.cluster.namespace,
		AllVersions: c.options.AllVersions, Idle: c.options.Idle, Prepared: c.options.Write,
	}
	if !c.options.UpgradeTo.IsZero() {
		c.target.Live.UpgradeTo = semver.MustParse(c.options.UpgradeTo.String())
	}
	for _, name := range c.options.Namespaces {
		if !slices.Contains(c.target.Live.Within, name) {
			c.target.Live.Namespace, c.target.Live.Within = c.options.Namespaces[0], append(c.target.Live.Within, name)
		}
	}
	if c.direct != nil {
		if c.target.Direct, err = c.directConfig(); err != nil {
			return fmt.Errorf("--direct: %w", err)
		}
	}
	for _, config := range c.configs() {
		config.Wrap(c.noteTransport)
	}
	return nil
}

func (c *Check) configs() []*rest.Config {
	if c.target.Direct == nil {
		return []*rest.Config{c.target.Config}
	}
	return []*rest.Config{c.target.Config, c.target.Direct}
}

func (c *Check) noteTransport(transport http.RoundTripper) http.RoundTripper {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transports = append(c.transports, transport)
	return transport
}

// disconnect leaves no idle connection to count against the next check of the same address.
func (c *Check) disconnect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, transport := range c.transports {
		utilnet.CloseIdleConnectionsFor(transport)
	}
}

// directConfig takes the context of the same name. For one cluster the current one will do, and one of a fleet may have none.
func (c *Check) directConfig() (*rest.Config, error) {
	name := ""
	if c.direct.has(c.cluster.context) {
		name = c.cluster.context
	} else if c.inFleet {
		return nil, nil
	}
	direct, err := c.direct.cluster(name, c.options.As)
	return direct.config, err
}

// Connect finds out what the cluster serves. An error is a resource that it does not serve; a cluster that does
// not answer is for Run to report.
func (c *Check) Connect(ctx context.Context) (err error) {
	c.started = time.Now()
	noAnswer := fmt.Errorf("no answer from the API server in %s", connectLimit)
	if c.problem = c.logIn(ctx); c.problem == nil {
		c.session, c.problem = within(ctx, connectLimit, noAnswer, func(ctx context.Context) (*scenarios.Session, error) {
			return scenarios.Open(ctx, c.target)
		})
	}
	if c.problem == nil {
		c.all, c.problem = c.session.Resources(ctx)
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
	c.session.Only(c.chosen)
	if i := slices.IndexFunc(c.chosen, func(r scenarios.Resource) bool { return r.ClusterScoped }); i >= 0 && c.options.Write && len(c.options.Namespaces) > 0 {
		return fmt.Errorf("%s lie in no namespace, so they cannot be written with --namespace", c.chosen[i].Name)
	}
	return err
}

func within[T any](ctx context.Context, limit time.Duration, late error, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	return interruptible(ctx, request)
}

// interruptible leaves a request behind when ctx ends, as files and exec plugins heed no context.
func interruptible[T any](ctx context.Context, request func(context.Context) (T, error)) (none T, _ error) {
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

// Plan is what Run will do.
func (c *Check) Plan(tool string) report.Plan {
	cell := report.PlannedCell{ID: cellID, Name: c.cluster.name}
	for _, scenario := range c.scenarios {
		cell.Scenarios = append(cell.Scenarios, scenario.ID)
	}
	if c.options.As != "" {
		cell.Settings = append(cell.Settings, "as "+c.options.As)
	}
	if len(c.options.Namespaces) > 0 {
		cell.Settings = append(cell.Settings, "within the namespaces "+strings.Join(c.options.Namespaces, ", "))
	}
	return report.Plan{Tool: tool, Cells: []report.PlannedCell{cell}, Kind: report.KindCheck, Partial: c.options.partial()}
}

func (c *Check) sayf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if c.inFleet {
		line = c.cluster.name + ": " + line
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(c.progress, render.Clean(line))
}
