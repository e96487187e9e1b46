package process

import (
	"crypto/tls"
	"path/filepath"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/pki"
)

const frontProxyUser = "front-proxy-client"

// keys has three authorities, as kubeadm does, so that a user of the API is no user of etcd.
type keys struct {
	apiCA, etcdCA, frontProxyCA *pki.Authority

	apiServer, admin, serviceAccounts pki.Pair
	etcdServer, etcdClient            pki.Pair
	frontProxy                        pki.Pair

	etcdTLS *tls.Config
}

func newKeys(dir string) (*keys, error) {
	k := &keys{}
	var err error
	for name, authority := range map[string]**pki.Authority{"api": &k.apiCA, "etcd": &k.etcdCA, "front-proxy": &k.frontProxyCA} {
		if *authority, err = pki.NewAuthority(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	local := []string{child.Loopback, "localhost"}
	for _, c := range []struct {
		pair      *pki.Pair
		authority *pki.Authority
		name      string
		identity  pki.Identity
	}{
		{&k.apiServer, k.apiCA, "server", pki.Identity{User: "kube-apiserver", Hosts: local}},
		{&k.admin, k.apiCA, "admin", pki.Identity{User: "watchmatrix-admin", Groups: []string{"system:masters"}}},
		{&k.serviceAccounts, k.apiCA, "service-accounts", pki.Identity{User: "service-accounts"}},
		{&k.etcdServer, k.etcdCA, "server", pki.Identity{User: "etcd", Hosts: local}},
		// grpc-proxy refuses a client certificate that has a common name.
		{&k.etcdClient, k.etcdCA, "client", pki.Identity{Groups: []string{"etcd-clients"}}},
		{&k.frontProxy, k.frontProxyCA, "client", pki.Identity{User: frontProxyUser}},
	} {
		if *c.pair, err = c.authority.Issue(c.name, c.identity); err != nil {
			return nil, err
		}
	}
	k.etcdTLS, err = k.etcdCA.ClientTLS(k.etcdClient)
	return k, err
}
