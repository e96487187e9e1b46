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

// topKubeconfig goes through the whole chain.
const topKubeconfig = "kubeconfig"

// controlPlane is a running cell, or a scenario's copy of one.
type controlPlane struct {
	*site
	chain
	// copies counts those that scenarios have made, to number the logs.
	copies atomic.Int32
}

func startControlPlane(ctx context.Context, spec cluster.Spec) (*controlPlane, error) {
	keys, err := newKeys(filepath.Join(spec.StateDir, "pki"), spec.Cell.EtcdAuth)
	if err != nil {
		return nil, err
	}
	family := &child.Family{StateDir: spec.StateDir, LogDir: spec.LogDir, Detach: spec.Detach}
	c := &controlPlane{site: &site{spec: spec, family: family, keys: keys, dir: spec.StateDir}}
	if err = c.grow(ctx, c.site, linksOf(spec.Cell)...); err == nil {
		err = c.writeKubeconfig(topKubeconfig, c.top().config)
	}
	if err != nil {
		c.end()
		return nil, err
	}
	return c, nil
}

// startCopy starts an empty control plane beside this one, with the same keys. It is ended by discard.
func (c *controlPlane) startCopy(ctx context.Context, cell matrix.Cell, links ...link) (*controlPlane, error) {
	name := fmt.Sprintf("rehearsal-%d", c.copies.Add(1))
	copied := &controlPlane{site: &site{spec: c.spec, family: c.family.Branch(), keys: c.keys, dir: filepath.Join(c.dir, name), prefix: name + "-"}}
	copied.spec.Cell = cell
	if err := os.Mkdir(copied.dir, 0o700); err != nil {
		return nil, fmt.Errorf("making a folder for a copy of the cell: %w", err)
	}
	if err := copied.grow(ctx, copied.site, links...); err != nil {
		copied.discard()
		return nil, err
	}
	return copied, nil
}

func (c *controlPlane) discard() {
	c.end()
	_ = os.RemoveAll(c.dir) // what is left goes with the cell's folder
}

// end also ends what scenarios have started, and a part that was cut short in its start.
func (c *controlPlane) end() {
	c.stop()
	c.family.Kill()
}

// Kubeconfig implements cluster.Cluster.
func (c *controlPlane) Kubeconfig() string { return c.kubeconfig(topKubeconfig) }

// Target implements cluster.Cluster.
func (c *controlPlane) Target() scenarios.Target {
	target := c.target()
	if partOf[*etcd](c.chain) != nil && partOf[*apiServer](c.chain) != nil {
		target.EtcdUpgrades = c
	}
	if !c.spec.Cell.Upgrade.Kubernetes.IsZero() {
		target.APIServerUpgrades = c
	}
	return target
}

// Components implements cluster.Cluster.
func (c *controlPlane) Components() (components []report.Component) {
	for _, p := range c.chain {
		components = append(components, p.component())
	}
	return components
}

// Health implements cluster.Cluster.
func (c *controlPlane) Health(context.Context) error { return c.family.Health() }

// Stop implements cluster.Cluster. The logs are saved already and the data is scratch, so nothing is waited for.
func (c *controlPlane) Stop(context.Context) error {
	c.end()
	return nil
}
