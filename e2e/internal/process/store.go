package process

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"path"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

const usualPrefix = "/registry"

// storePrefix is where the API server keeps its keys. The user's database outlives the cell, and other cells may
// share it, so there each has a prefix of its own.
func (e *environment) storePrefix() string {
	prefix := usualPrefix
	if cluster.FlagValue(e.spec.Cell.KineArgs, "endpoint") != "" {
		prefix = e.spec.Name
	}
	return path.Join("/", cmp.Or(cluster.FlagValue(e.spec.Cell.APIServerArgs, "etcd-prefix"), prefix))
}

// storeArgs join an API server to the store at the endpoint.
func (e *environment) storeArgs(store endpoint) []string {
	args := []string{
		"--etcd-servers=" + strings.Join(urls(store.ports), ","), "--etcd-prefix=" + e.storePrefix(),
		"--etcd-cafile=" + e.keys.etcdCA.CertFile, "--etcd-certfile=" + e.keys.etcdClient.CertFile, "--etcd-keyfile=" + e.keys.etcdClient.KeyFile,
	}
	if e.spec.Cell.EtcdAuth {
		// The key by which API servers take turns to compact lies outside every prefix.
		args = append(args, "--etcd-compaction-interval=0")
	}
	return args
}

// storeAccess is the API server's access to the store, for scenarios.
type storeAccess struct {
	env *environment
	at  endpoint
}

func (e *environment) access(at endpoint) *storeAccess { return &storeAccess{e, at} }

// ClientConfig implements scenarios.Etcd.
func (s *storeAccess) ClientConfig() clientv3.Config {
	return storeConfig(s.env.keys.etcdTLS, s.at.ports...)
}

// Disposable implements scenarios.Etcd.
func (*storeAccess) Disposable() bool { return true }

// Prefix tells the scenarios the API server's --etcd-prefix.
func (s *storeAccess) Prefix() string { return s.env.storePrefix() }

// RootConfig implements scenarios.RootedEtcd.
func (s *storeAccess) RootConfig() clientv3.Config {
	return storeConfig(s.env.keys.etcdRootTLS, s.at.ports...)
}

func storeConfig(user *tls.Config, ports ...child.Port) clientv3.Config {
	return clientv3.Config{Endpoints: urls(ports), TLS: user.Clone(), Logger: zap.NewNop()}
}

func dialStore(user *tls.Config, ports ...child.Port) (*clientv3.Client, error) {
	client, err := clientv3.New(storeConfig(user, ports...))
	if err != nil {
		return nil, fmt.Errorf("connecting to the store: %w", err)
	}
	return client, nil
}

func urls(ports []child.Port) []string {
	var all []string
	for _, port := range ports {
		all = append(all, port.URL())
	}
	return all
}
