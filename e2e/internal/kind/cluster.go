package kind

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const etcdDialTimeout = 10 * time.Second

// kindCluster is a cell on kind.
type kindCluster struct {
	spec   cluster.Spec
	node   node
	images images
	ports  ports

	admin   *rest.Config
	etcdTLS *tls.Config
	health  health
	stores  storeTestbeds
	// These are nil unless the cell has them.
	client  *scenarios.Client
	service *apiService
	front   cluster.Cluster
}

// connect takes the credentials of a cluster that is up.
func (c *kindCluster) connect(ctx context.Context) (err error) {
	if c.admin, err = clientcmd.BuildConfigFromFlags("", c.adminKubeconfig()); err != nil {
		return fmt.Errorf("reading its kubeconfig: %w", err)
	}
	etcdClient := &rest.Config{Host: c.ports.etcd.URL()}
	// They are kept as files for the user of a kept cluster.
	for _, key := range []struct {
		inNode, here string
		field        *string
	}{
		{"etcd/ca.crt", "etcd-ca.crt", &etcdClient.CAFile},
		{"apiserver-etcd-client.crt", "etcd-client.crt", &etcdClient.CertFile},
		{"apiserver-etcd-client.key", "etcd-client.key", &etcdClient.KeyFile},
	} {
		*key.field = filepath.Join(c.spec.StateDir, key.here)
		pem, err := c.node.exec(ctx, "cat", nodePKIDir+"/"+key.inNode)
		if err == nil {
			err = os.WriteFile(*key.field, []byte(pem+"\n"), 0o600)
		}
		if err != nil {
			return fmt.Errorf("copying %s from the node: %w", key.inNode, err)
		}
	}
	if err = rest.LoadTLSFiles(etcdClient); err == nil {
		c.etcdTLS, err = rest.TLSConfigFor(etcdClient)
	}
	if err != nil {
		return fmt.Errorf("reading etcd's client certificate: %w", err)
	}
	if err := c.startHealth(ctx); err != nil {
		return err
	}
	return c.awaitNode(ctx)
}

func (c *kindCluster) adminKubeconfig() string { return filepath.Join(c.spec.StateDir, "kubeconfig") }

// Kubeconfig implements cluster.Cluster.
func (c *kindCluster) Kubeconfig() string {
	if c.front != nil {
		return c.front.Kubeconfig()
	}
	return c.adminKubeconfig()
}

// DetachedKubeconfig implements cluster.Cluster.
func (c *kindCluster) DetachedKubeconfig() string {
	if c.front != nil {
		return c.front.DetachedKubeconfig()
	}
	return c.adminKubeconfig()
}

// Target implements cluster.Cluster.
func (c *kindCluster) Target() scenarios.Target {
	target := scenarios.Target{Config: rest.CopyConfig(c.admin), Etcd: c, Testbeds: c, Random: cluster.RandomOf(c.spec.Cell), Client: c.client}
	if c.service != nil {
		target.APIService = &scenarios.APIService{Subjects: slices.Clone(c.service.Subjects), Restart: c.service.restart}
	}
	if c.front != nil {
		target.Config, target.Direct = c.front.Target().Config, target.Config
	}
	return target
}

// Health implements cluster.Cluster.
func (c *kindCluster) Health(ctx context.Context) error {
	err := c.nodeHealth(ctx)
	if err == nil && c.service != nil {
		err = c.service.health(ctx)
	}
	if err == nil && c.front != nil {
		err = c.front.Health(ctx)
	}
	return err
}

// ClientConfig implements scenarios.Etcd.
func (c *kindCluster) ClientConfig() clientv3.Config {
	return clientv3.Config{Endpoints: []string{c.ports.etcd.URL()}, TLS: c.etcdTLS.Clone(), DialTimeout: etcdDialTimeout}
}

// Disposable implements scenarios.Etcd.
func (c *kindCluster) Disposable() bool { return true }

// Components implements cluster.Cluster.
func (c *kindCluster) Components() []report.Component {
	node, etcd := c.images.node, c.images.etcd
	components := []report.Component{
		{Role: report.RoleStore, Name: cluster.EtcdName, Image: withoutDigest(etcd.Name), Digest: etcd.Digest, Flags: c.etcdSettings()},
		{
			Role: report.RoleAPIServer, Name: cluster.APIServerName,
			Image: withoutDigest(node.Name), Digest: node.Digest, Flags: slices.Clone(c.spec.Cell.APIServerArgs),
		},
	}
	if c.service != nil {
		components = append(components, c.service.Component())
	}
	if c.front != nil {
		components = append(components, c.front.Components()...)
	}
	if c.client != nil {
		components = append(components, cluster.FaultProxy(), cluster.ClientComponent(c.spec.Cell))
	}
	return components
}

// Stop implements cluster.Cluster.
func (c *kindCluster) Stop(ctx context.Context) error {
	c.health.close()
	if c.front != nil {
		_ = c.front.Stop(ctx) // it only kills
	}
	if c.service != nil {
		c.service.saveLogs(ctx)
	}
	if err := c.saveServerLogs(ctx); err != nil {
		c.spec.Logf("the logs of %s could not be saved: %v", c.spec.Name, err)
	}
	return c.node.remove(ctx)
}
