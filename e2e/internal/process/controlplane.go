package process

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/watchmatrix/watchmatrix/e2e/internal/aggregated"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// site is what the servers of one control plane share.
type site struct {
	spec   cluster.Spec
	family *child.Family
	keys   *keys
	// dir holds the servers' data, and prefix starts their names. Both set apart a control plane that a scenario starts.
	dir, prefix string
}

// controlPlane is a running cell.
type controlPlane struct {
	*site
	etcd   *etcd
	server *apiServer
	// kcp is set if the server is a shard of kcp.
	kcp *kcp
	// replicas and rehearsals count what scenarios have started, to number the logs.
	replicas, rehearsals atomic.Int32
}

func startControlPlane(ctx context.Context, spec cluster.Spec) (*controlPlane, error) {
	keys, err := newKeys(filepath.Join(spec.StateDir, "pki"))
	if err != nil {
		return nil, err
	}
	family := &child.Family{StateDir: spec.StateDir, LogDir: spec.LogDir, Detach: spec.Detach}
	c := &controlPlane{site: &site{spec: spec, family: family, keys: keys, dir: spec.StateDir}}
	if err = c.start(ctx); err == nil {
		err = c.writeKubeconfig()
	}
	if err != nil {
		family.Kill()
		return nil, err
	}
	return c, nil
}

func (c *controlPlane) start(ctx context.Context) (err error) {
	if c.etcd, err = startEtcd(ctx, c.site); err != nil {
		return err
	}
	if !c.spec.Cell.KCP.IsZero() {
		if c.kcp, err = startKCP(ctx, c.etcd); err == nil {
			c.server = c.kcp.shard
		}
		return err
	}
	c.server, err = startAPIServer(ctx, c.etcd, "kube-apiserver", c.etcd.endpoints)
	return err
}

func (c *controlPlane) writeKubeconfig() error {
	name, config := c.spec.Name, c.Target().Config
	file := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthority: config.CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificate: config.CertFile, ClientKey: config.KeyFile}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	err := clientcmdapi.FlattenConfig(&file)
	if err == nil {
		err = clientcmd.WriteToFile(file, c.Kubeconfig())
	}
	if err != nil {
		return fmt.Errorf("writing the kubeconfig: %w", err)
	}
	return nil
}

// Kubeconfig implements cluster.Cluster.
func (c *controlPlane) Kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// Target implements cluster.Cluster.
func (c *controlPlane) Target() scenarios.Target {
	if c.kcp != nil {
		return scenarios.Target{Config: c.kcp.config(), Etcd: c.etcd, MemberDialer: c.etcd, LogicalClusters: c.kcp}
	}
	return scenarios.Target{
		Config: c.server.config(), Etcd: c.etcd, MemberDialer: c.etcd, Replicas: c, Upgrades: c,
		Aggregator: aggregated.Aggregator{
			Mode: c.spec.Cell.Aggregated, Kubeconfig: c.Kubeconfig(), Binaries: c.spec.Binaries, Family: c.family,
		},
	}
}

// Provenance implements cluster.Cluster. It leaves out the flags that are the same in every cell.
func (c *controlPlane) Provenance() report.Environment {
	oldest := c.etcd.oldest().program
	env := report.Environment{
		Kubernetes: report.Component{Digest: "sha256:" + c.server.program.SHA256, Flags: slices.Clone(c.spec.Cell.APIServerArgs)},
		Etcd:       report.Component{Digest: "sha256:" + oldest.SHA256, Flags: cluster.EtcdSettings(c.spec.Cell, oldest.Version)},
	}
	if c.kcp != nil {
		env.KCP, env.Kubernetes = env.Kubernetes, report.Component{}
	}
	return env
}

// Health implements cluster.Cluster.
func (c *controlPlane) Health(context.Context) error { return c.family.Health() }

// Stop implements cluster.Cluster. The logs are saved already and the data is scratch, so nothing is waited for.
func (c *controlPlane) Stop(context.Context) error {
	c.family.Kill()
	return nil
}
