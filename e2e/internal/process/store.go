package process

import (
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

// storeAccess is the API server's way to the store, for scenarios.
type storeAccess struct {
	keys *keys
	at   address
}

// ClientConfig implements scenarios.Etcd.
func (s *storeAccess) ClientConfig() clientv3.Config {
	return clientv3.Config{Endpoints: urls(s.at.ports), TLS: s.keys.etcdTLS.Clone()}
}

// Disposable implements scenarios.Etcd.
func (*storeAccess) Disposable() bool { return true }

func urls(ports []child.Port) []string {
	var all []string
	for _, port := range ports {
		all = append(all, port.URL())
	}
	return all
}
