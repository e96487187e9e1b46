package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Cluster is a running cell.
type Cluster struct {
	state       *cluster.State
	running     cluster.Cluster
	environment report.Environment

	stop    sync.Once
	stopErr error
}

// Name is the cluster's name, which Remove takes.
func (c *Cluster) Name() string { return c.state.Name }

// Kubeconfig is the path of an administrator's kubeconfig. Stop removes the file.
func (c *Cluster) Kubeconfig() string { return c.running.Kubeconfig() }

// Target is the cluster as scenarios take it.
func (c *Cluster) Target() scenarios.Target { return c.running.Target() }

// Environment is what was read back from the servers at the start, and where they came from.
func (c *Cluster) Environment() report.Environment { return c.environment }

// Health names a server that has died, with its last log lines, or is nil.
func (c *Cluster) Health(ctx context.Context) error { return c.running.Health(ctx) }

// Stop ends the servers and deletes all but their logs. If it fails, Remove can try again.
// Further calls return the first one's result.
func (c *Cluster) Stop(ctx context.Context) error {
	c.stop.Do(func() {
		if err := c.running.Stop(ctx); err != nil {
			c.stopErr = errors.Join(fmt.Errorf("stopping cluster %s: %w", c.Name(), err), c.state.Release())
			return
		}
		c.stopErr = c.state.Delete()
	})
	return c.stopErr
}
