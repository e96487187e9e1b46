package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// topKubeconfig goes through the whole stack.
const topKubeconfig = "kubeconfig"

// controlPlane is a running cell, or a scratch instance of one that a scenario has started.
type controlPlane struct {
	*environment
	stack
	// instances counts the scratch ones, to number the logs.
	instances atomic.Int32
}

// newControlPlane keeps its keys and data in dir.
func newControlPlane(spec cluster.Spec, dir string) (*controlPlane, error) {
	// The user's lines get paths, and run in other folders.
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("finding the cluster's folder: %w", err)
	}
	keys, err := newKeys(filepath.Join(dir, "pki"), spec.Cell.EtcdAuth)
	if err != nil {
		return nil, err
	}
	supervisor := &child.Supervisor{StateDir: spec.StateDir, LogDir: spec.LogDir, Detach: spec.Detach}
	return &controlPlane{environment: &environment{spec: spec, supervisor: supervisor, keys: keys, dir: dir}}, nil
}

func startControlPlane(ctx context.Context, spec cluster.Spec) (*controlPlane, error) {
	c, err := newControlPlane(spec, spec.StateDir)
	if err != nil {
		return nil, err
	}
	return c, c.run(ctx, definitionsOf(spec.Cell)...)
}

// run starts the components, and leaves nothing running after an error.
func (c *controlPlane) run(ctx context.Context, definitions ...definition) error {
	err := c.start(ctx, c.environment, definitions...)
	if err == nil {
		err = c.writeKubeconfig(topKubeconfig, c.top().config)
	}
	if err != nil {
		c.end()
	}
	return err
}

// newScratch is an empty control plane beside this one, with the same keys. It is ended by discard.
func (c *controlPlane) newScratch(purpose string, cell matrix.Cell, supervisor *child.Supervisor) (*controlPlane, error) {
	name := fmt.Sprintf("%s-%d", purpose, c.instances.Add(1))
	env := &environment{spec: c.spec, supervisor: supervisor, keys: c.keys, dir: filepath.Join(c.dir, name), prefix: name + "-"}
	env.spec.Cell = cell
	if err := os.Mkdir(env.dir, 0o700); err != nil {
		return nil, fmt.Errorf("making a folder for a second instance of the cell: %w", err)
	}
	return &controlPlane{environment: env}, nil
}

// quorumMembers is the fewest that keep a quorum while one is down.
const quorumMembers = 3

func (c *controlPlane) discard() {
	c.end()
	c.cleanUp()
	_ = os.RemoveAll(c.dir) // what is left goes with the cell's folder
}

// end also ends what scenarios have started, and a component that was cut short in its start.
func (c *controlPlane) end() {
	c.stop()
	c.supervisor.Kill()
}

// Kubeconfig implements cluster.Cluster.
func (c *controlPlane) Kubeconfig() string { return c.kubeconfig(topKubeconfig) }

// Target implements cluster.Cluster.
func (c *controlPlane) Target() scenarios.Target {
	target := c.target()
	if componentOf[*apiServer](c.stack) != nil {
		target.Upgrades = c
	}
	target.Testbeds, target.Random = c, cluster.RandomOf(c.spec.Cell)
	return target
}

// Components implements cluster.Cluster.
func (c *controlPlane) Components() (components []report.Component) {
	for _, running := range c.stack {
		components = append(components, running.describe())
	}
	return components
}

// Health implements cluster.Cluster.
func (c *controlPlane) Health(context.Context) error { return c.supervisor.Health() }

// Stop implements cluster.Cluster. The logs are saved already and the data is scratch, so nothing is waited for.
func (c *controlPlane) Stop(context.Context) error {
	c.end()
	return nil
}
