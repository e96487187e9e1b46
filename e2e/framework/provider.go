// Package framework joins watchmatrix to sigs.k8s.io/e2e-framework: a cell is a cluster provider, and scenarios are Features.
package framework

import (
	"context"
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/pkg/types"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
)

var errNotCreated = errors.New("the cluster has not been created")

// Provider creates and destroys one cell, for envfuncs.CreateCluster and envfuncs.DestroyCluster.
// It never touches the user's own kubeconfig.
type Provider struct {
	cell    matrix.Cell
	opts    e2e.Options
	err     error // of a With method, which cannot return one
	cluster *e2e.Cluster
}

var _ types.E2EClusterProvider = (*Provider)(nil)

// NewProvider returns a provider of the cell. It starts nothing.
func NewProvider(cell matrix.Cell, opts e2e.Options) *Provider {
	return &Provider{cell: cell, opts: opts}
}

// Cluster is the running cell, or nil before Create.
func (p *Provider) Cluster() *e2e.Cluster { return p.cluster }

// WithName changes nothing. The name is e2e-framework's key to the provider, and the cluster gets a unique one.
func (p *Provider) WithName(string) types.E2EClusterProvider { return p }

// WithVersion replaces the cell's version of Kubernetes.
func (p *Provider) WithVersion(version string) types.E2EClusterProvider {
	p.cell.Kubernetes, p.err = matrix.ParseVersion(version)
	return p
}

// WithPath runs the kube-apiserver at path in place of a cached one.
func (p *Provider) WithPath(path string) types.E2EClusterProvider {
	p.cell.Binaries.APIServer = path
	return p
}

// WithOpts applies the options.
func (p *Provider) WithOpts(opts ...types.ClusterOpts) types.E2EClusterProvider {
	for _, apply := range opts {
		apply(p)
	}
	return p
}

// SetDefaults changes nothing, as e2e.Start fills in the defaults.
func (p *Provider) SetDefaults() types.E2EClusterProvider { return p }

// Create starts the cell, unless it runs already, and returns the path of its kubeconfig.
// It takes no arguments: the cell says everything.
func (p *Provider) Create(ctx context.Context, args ...string) (string, error) {
	if p.err != nil {
		return "", p.err
	}
	if len(args) > 0 {
		return "", fmt.Errorf("arguments %q are not understood: put the servers' flags in the cell", args)
	}
	if p.cluster == nil {
		started, err := e2e.Start(ctx, p.cell, p.opts)
		if err != nil {
			return "", err
		}
		p.cluster = started
	}
	return p.cluster.Kubeconfig(), nil
}

// CreateWithConfig is Create for the one cell of a matrix file. With no file it is Create.
func (p *Provider) CreateWithConfig(ctx context.Context, matrixFile string) (string, error) {
	if matrixFile != "" {
		cells, err := matrix.Load(matrixFile)
		if err != nil {
			return "", err
		}
		if len(cells) != 1 {
			return "", fmt.Errorf("%s has %d cells, and a provider runs one", matrixFile, len(cells))
		}
		p.cell = cells[0]
	}
	return p.Create(ctx)
}

// WaitForControlPlane reports a server that has died. Create has waited for readiness already.
func (p *Provider) WaitForControlPlane(ctx context.Context, _ klient.Client) error {
	if p.cluster == nil {
		return errNotCreated
	}
	return p.cluster.Health(ctx)
}

// GetKubeconfig is the path of the cell's kubeconfig, or empty before Create.
func (p *Provider) GetKubeconfig() string {
	if p.cluster == nil {
		return ""
	}
	return p.cluster.Kubeconfig()
}

// GenerateKubeconfig is GetKubeconfig, as Create has written the file.
func (p *Provider) GenerateKubeconfig(...string) (string, error) {
	if p.cluster == nil {
		return "", errNotCreated
	}
	return p.cluster.Kubeconfig(), nil
}

// GetKubectlContext is the context to use in the kubeconfig, or empty before Create.
func (p *Provider) GetKubectlContext() string {
	config, err := clientcmd.LoadFromFile(p.GetKubeconfig())
	if err != nil {
		return ""
	}
	return config.CurrentContext
}

// KubernetesRestConfig reaches the cell as its administrator, or is nil before Create.
func (p *Provider) KubernetesRestConfig() *rest.Config {
	if p.cluster == nil {
		return nil
	}
	return p.cluster.Target().Config
}

// ExportLogs copies the logs that are in the options' LogDir to dest. A kind cluster's get there at Destroy.
func (p *Provider) ExportLogs(_ context.Context, dest string) error {
	if p.opts.LogDir == "" {
		return errors.New("exporting logs: none are kept unless Options.LogDir is set")
	}
	if p.cluster != nil {
		if err := p.cluster.SaveLogs(); err != nil {
			return fmt.Errorf("exporting logs: %w", err)
		}
	}
	if err := os.CopyFS(dest, os.DirFS(p.opts.LogDir)); err != nil {
		return fmt.Errorf("exporting logs: %w", err)
	}
	return nil
}

// Destroy stops the cell, if it runs.
func (p *Provider) Destroy(ctx context.Context) error {
	if p.cluster == nil {
		return nil
	}
	stopped := p.cluster
	p.cluster = nil
	return stopped.Stop(ctx)
}
