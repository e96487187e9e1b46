package kind

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// confirmFlags holds a server's process to the flags that the report will list. An engine that cannot see the state
// folder mounts an empty one in its place, and kubeadm then starts the servers with no patch and no complaint.
func (c *kindCluster) confirmFlags(ctx context.Context, s server, pid string) error {
	wanted := c.spec.Cell.APIServerArgs
	if s == etcdServer {
		wanted = c.etcdCommand()[1:]
	}
	commandLine, err := c.node.exec(ctx, "cat", "/proc/"+pid+"/cmdline")
	if err != nil {
		return fmt.Errorf("reading the flags of %s: %w", s, err)
	}
	running := strings.Split(commandLine, "\x00")
	if i := slices.IndexFunc(wanted, func(flag string) bool { return !slices.Contains(running, flag) }); i >= 0 {
		return fmt.Errorf("%s runs without %s, most likely as %s cannot see %s: "+
			"set WATCHMATRIX_CACHE to a folder that it shares with this machine, or pass --backend process", s, wanted[i], c.node.engine, c.patchDir())
	}
	return nil
}
