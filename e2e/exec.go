package e2e

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
)

// execGrace is the time that a cancelled command has to clean up.
const execGrace = 5 * time.Second

// Exec runs Options.Exec against the cluster, with these further variables. The command finds no other cluster and
// leaves nothing running. Its output is not redacted.
//
// It reaches the API server through a relay, as the server's metrics could not tell whether it connected at all.
func (c *Cluster) Exec(ctx context.Context, output io.Writer, env ...string) (connected bool, err error) {
	kubeconfig := c.Kubeconfig() + "-exec"
	toServer, err := c.startRelay(ctx, kubeconfig)
	if err != nil {
		return false, err
	}
	defer toServer.Close()
	shell := child.Shell{Line: c.opts.Exec, StateDir: c.state.Dir, Grace: execGrace}
	err = shell.Run(ctx, append(c.variables(kubeconfig), env...), output, nil)
	return toServer.Used(), err
}

// startRelay writes a kubeconfig that is the cell's, but for the relay's address.
func (c *Cluster) startRelay(ctx context.Context, kubeconfig string) (*relay.Relay, error) {
	config, err := clientcmd.LoadFromFile(c.Kubeconfig())
	if err != nil {
		return nil, fmt.Errorf("reading the cell's kubeconfig: %w", err)
	}
	server, err := url.Parse(c.Target().Config.Host)
	if err != nil {
		return nil, fmt.Errorf("reading the cell's address: %w", err)
	}
	toServer, err := relay.Start(ctx, relay.To(server.Host), nil)
	if err != nil {
		return nil, err
	}
	server.Host = toServer.Port().Address()
	for _, cluster := range config.Clusters {
		cluster.Server = server.String()
	}
	if err := clientcmd.WriteToFile(*config, kubeconfig); err != nil {
		toServer.Close()
		return nil, fmt.Errorf("writing the command's kubeconfig: %w", err)
	}
	return toServer, nil
}

// variables sets every one, if only to nothing, so that none is inherited from the caller's cluster.
func (c *Cluster) variables(kubeconfig string) []string {
	kindCluster := ""
	if c.opts.Backend == Kind {
		kindCluster = c.state.Name
	}
	return []string{
		"KUBECONFIG=" + kubeconfig,
		// Without this, an envtest suite starts servers of its own and never meets the cell.
		"USE_EXISTING_CLUSTER=true",
		"KIND_CLUSTER_NAME=" + kindCluster,
		"WATCHMATRIX_LOG_DIR=" + c.logs.written,
		"WATCHMATRIX_BACKEND=" + c.environment.Backend,
		"WATCHMATRIX_K8S=" + c.environment.Kubernetes.Observed,
		"WATCHMATRIX_KCP=" + c.environment.KCP.Observed,
		"WATCHMATRIX_ETCD=" + c.environment.Etcd.Observed,
		"WATCHMATRIX_KINE=" + c.environment.Kine.Observed,
	}
}
