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
func (s *site) storePrefix() string {
	prefix := usualPrefix
	if cluster.FlagValue(s.spec.Cell.KineArgs, "endpoint") != "" {
		prefix = s.spec.Name
	}
	return path.Join("/", cmp.Or(cluster.FlagValue(s.spec.Cell.APIServerArgs, "etcd-prefix"), prefix))
}

// storeArgs join an API server to the store at the address.
func (s *site) storeArgs(store address) []string {
	args := []string{
		"--etcd-servers=" + strings.Join(urls(store.ports), ","), "--etcd-prefix=" + s.storePrefix(),
		"--etcd-cafile=" + s.keys.etcdCA.CertFile, "--etcd-certfile=" + s.keys.etcdClient.CertFile, "--etcd-keyfile=" + s.keys.etcdClient.KeyFile,
	}
	if s.spec.Cell.EtcdAuth {
		// The key by which API servers take turns to compact lies outside every prefix.
		args = append(args, "--etcd-compaction-interval=0")
	}
	return args
}

// storeAccess is the API server's way to the store, for scenarios.
type storeAccess struct {
	site *site
	at   address
}

func (s *site) access(at address) *storeAccess { return &storeAccess{s, at} }

// ClientConfig implements scenarios.Etcd.
func (s *storeAccess) ClientConfig() clientv3.Config {
	return storeConfig(s.site.keys.etcdTLS, s.at.ports...)
}

// Disposable implements scenarios.Etcd.
func (*storeAccess) Disposable() bool { return true }

// Prefix implements scenarios.PrefixedEtcd.
func (s *storeAccess) Prefix() string { return s.site.storePrefix() }

// RootConfig implements scenarios.RootedEtcd.
func (s *storeAccess) RootConfig() clientv3.Config {
	return storeConfig(s.site.keys.etcdRootTLS, s.at.ports...)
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
