package kind

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/watchmatrix/watchmatrix/e2e/internal/process"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// OneNode implements scenarios.Testbeds.
func (*kindCluster) OneNode() bool { return true }

// StartTestbed implements scenarios.Testbeds.
func (c *kindCluster) StartTestbed(ctx context.Context, apiServers int) (*scenarios.Testbed, error) {
	if apiServers > 0 {
		return c.nodeAsTestbed(ctx)
	}
	testbeds, err := c.storeTestbeds(ctx)
	if err != nil {
		return nil, err
	}
	return testbeds.StartTestbed(ctx, 0)
}

// storeTestbeds runs the cell's etcd as three processes beside the node, which has room for only one member. On Linux
// that is the very program of the node's etcd, which needs no libraries. Elsewhere it is the same release, from the cache.
func (c *kindCluster) storeTestbeds(ctx context.Context) (_ scenarios.Testbeds, err error) {
	c.stores.mu.Lock()
	defer c.stores.mu.Unlock()
	if c.stores.Testbeds != nil {
		return c.stores.Testbeds, nil
	}
	spec := c.spec
	if runtime.GOOS == "linux" {
		spec.Cell.Binaries.Etcd = filepath.Join(spec.StateDir, "etcd")
		if err := c.copyEtcd(ctx, spec.Cell.Binaries.Etcd); err != nil {
			return nil, fmt.Errorf("copying etcd from the node: %w", err)
		}
	}
	testbeds, err := process.StoreTestbeds(spec)
	if err == nil {
		c.stores.Testbeds = testbeds
	}
	return testbeds, err
}

// storeTestbeds are made when a scenario first asks for one.
type storeTestbeds struct {
	mu sync.Mutex
	scenarios.Testbeds
}

func (c *kindCluster) copyEtcd(ctx context.Context, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	defer file.Close()
	const script = `for p in /proc/[0-9]*; do if [ "$(cat $p/comm 2>/dev/null)" = etcd ]; then exec cat $p/exe; fi; done; exit 1`
	return c.node.engine.Stream(ctx, nil, file, "exec", c.node.name(), "sh", "-c", script)
}
