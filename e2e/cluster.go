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
	logs        logs
	opts        Options

	stop    sync.Once
	stopErr error
}

// Kubeconfig is the path of an administrator's kubeconfig. Stop removes the file.
func (c *Cluster) Kubeconfig() string { return c.running.Kubeconfig() }

// Target is the cluster as scenarios take it.
func (c *Cluster) Target() scenarios.Target { return c.running.Target() }

// Environment is what was read back from the servers at the start, and where they came from.
func (c *Cluster) Environment() report.Environment { return c.environment }

// Health names a server that has died, with its last log lines, or is nil.
func (c *Cluster) Health(ctx context.Context) error { return c.logs.redactError(c.running.Health(ctx)) }

// SaveLogs brings LogDir up to date for a cell whose logs are redacted. Stop does so too.
func (c *Cluster) SaveLogs() error { return c.logs.save() }

// Detach is due in place of Stop, for a cluster that was started with Options.Keep and is to be left running.
// It saves the logs, and gives a kubeconfig that still works after this process has ended.
func (c *Cluster) Detach() (kubeconfig string, err error) {
	c.opts.reportKeptHomes(c.state)
	return c.running.DetachedKubeconfig(), c.logs.save()
}

// Stop ends the servers and deletes all but their logs. If it fails, Remove can try again.
// Further calls return the first one's result.
func (c *Cluster) Stop(ctx context.Context) error {
	c.stop.Do(func() {
		if err := c.running.Stop(ctx); err != nil {
			c.stopErr = errors.Join(fmt.Errorf("stopping cluster %s: %w", c.state.Name, err), c.logs.save(), c.state.Release())
			return
		}
		c.stopErr = errors.Join(c.logs.save(), c.opts.deleteState(c.state))
	})
	return c.stopErr
}
