package process

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/pki"
	"github.com/watchmatrix/watchmatrix/internal/redact"
)

const (
	adminUser, adminGroup = "watchmatrix-admin", "system:masters"
	frontProxyUser        = "front-proxy-client"
)

// keys has three authorities, as kubeadm does, so that a user of the API is no user of etcd.
type keys struct {
	apiCA, etcdCA, frontProxyCA *pki.Authority

	apiServer, admin, serviceAccounts pki.Pair
	etcdServer, etcdClient, etcdRoot  pki.Pair
	frontProxy                        pki.Pair

	// etcdTLS is the API server's credential for the store.
	etcdTLS, etcdRootTLS *tls.Config
	// token is the administrator's too, for use through a proxy, which a client certificate does not cross.
	token, tokenFile string
}

func newKeys(dir string, etcdAuth bool) (*keys, error) {
	k := &keys{token: redact.NewToken(), tokenFile: filepath.Join(dir, "tokens.csv")}
	var err error
	for name, authority := range map[string]**pki.Authority{"api": &k.apiCA, "etcd": &k.etcdCA, "front-proxy": &k.frontProxyCA} {
		if *authority, err = pki.NewAuthority(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	// grpc-proxy refuses a client certificate that has a common name.
	etcdClient := pki.Identity{Groups: []string{"etcd-clients"}}
	if etcdAuth {
		etcdClient.User = etcdAPIServerUser
	}
	local := []string{child.Loopback, "localhost"}
	for _, c := range []struct {
		pair      *pki.Pair
		authority *pki.Authority
		name      string
		identity  pki.Identity
	}{
		{&k.apiServer, k.apiCA, "server", pki.Identity{User: "kube-apiserver", Hosts: local}},
		{&k.admin, k.apiCA, "admin", pki.Identity{User: adminUser, Groups: []string{adminGroup}}},
		{&k.serviceAccounts, k.apiCA, "service-accounts", pki.Identity{User: "service-accounts"}},
		{&k.etcdServer, k.etcdCA, "server", pki.Identity{User: "etcd", Hosts: local}},
		{&k.etcdClient, k.etcdCA, "client", etcdClient},
		{&k.etcdRoot, k.etcdCA, "root", pki.Identity{User: etcdRootUser}},
		{&k.frontProxy, k.frontProxyCA, "client", pki.Identity{User: frontProxyUser}},
	} {
		if *c.pair, err = c.authority.Issue(c.name, c.identity); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(k.tokenFile, fmt.Appendf(nil, "%s,%s,%[2]s,%s\n", k.token, adminUser, adminGroup), 0o600); err != nil {
		return nil, fmt.Errorf("writing the administrator's token: %w", err)
	}
	if k.etcdRootTLS, err = k.etcdCA.ClientTLS(k.etcdRoot); err != nil {
		return nil, err
	}
	k.etcdTLS, err = k.etcdCA.ClientTLS(k.etcdClient)
	return k, err
}

// storeHTTP reaches the health checks and metrics of a store.
func (k *keys) storeHTTP() *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: k.etcdTLS.Clone(), DisableKeepAlives: true}}
}
