package process

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

// versionCheckWait is long for one call that began before the server was ready. It may run out:
// a server with both WatchList and ConsistentListFromCache off never makes the call.
const versionCheckWait = 10 * time.Second

// apiServerGrace is short, as a server with open watches would otherwise linger for a minute.
const apiServerGrace = time.Second

// apiServer is one kube-apiserver.
type apiServer struct {
	etcd    *etcd
	name    string
	program binaries.Binary
	// endpoints lead to etcd.
	endpoints []child.Port
	port      child.Port
	process   *child.Process
}

func startAPIServer(ctx context.Context, store *etcd, name string, endpoints []child.Port) (*apiServer, error) {
	program, err := serverProgram(ctx, store.spec)
	if err != nil {
		return nil, err
	}
	s := &apiServer{etcd: store, name: name, program: program, endpoints: endpoints}
	return s, child.WithPorts(ctx, 1, func(ports []child.Port) error {
		s.port = ports[0]
		return s.run(ctx)
	})
}

func (s *apiServer) run(ctx context.Context) error {
	// The default namespace is made in the background, and readiness does not wait for it.
	return s.launch(ctx, s.args(), "/readyz", "/api/v1/namespaces/default")
}

// launch returns once every path answers and the server has learnt etcd's version.
func (s *apiServer) launch(ctx context.Context, args []string, readyPaths ...string) error {
	client, err := rest.HTTPClientFor(s.config())
	if err != nil {
		return fmt.Errorf("making a client for %s: %w", s.name, err)
	}
	defer client.CloseIdleConnections()
	checksBefore, err := s.etcd.versionChecks(ctx)
	if err != nil {
		return fmt.Errorf("before starting %s: %w", s.name, err)
	}
	s.process, err = s.etcd.family.Start(child.Command{Name: s.etcd.prefix + s.name, Path: s.program.Path, Args: args})
	if err != nil {
		return err
	}
	for _, path := range readyPaths {
		if err := s.process.Await(ctx, child.Answers(client, s.port.URL()+path)); err != nil {
			return err
		}
	}
	return s.awaitVersionChecks(ctx, checksBefore+len(s.endpoints))
}

// Restart implements scenarios.Replica.
func (s *apiServer) Restart(ctx context.Context) error {
	s.process.Terminate(apiServerGrace)
	return s.run(ctx)
}

func (s *apiServer) awaitVersionChecks(ctx context.Context, want int) error {
	giveUp := time.Now().Add(versionCheckWait)
	return s.process.Await(ctx, func(ctx context.Context) error {
		checks, err := s.etcd.versionChecks(ctx)
		if err == nil && checks < want && time.Now().Before(giveUp) {
			return errors.New("it has not yet asked etcd for its version")
		}
		return err
	})
}

func (s *apiServer) args() []string {
	k := s.etcd.keys
	return cluster.Override([]string{
		"--bind-address=" + child.Loopback,
		"--secure-port=" + s.port.String(),
		"--tls-cert-file=" + k.apiServer.CertFile, "--tls-private-key-file=" + k.apiServer.KeyFile,
		"--client-ca-file=" + k.apiCA.CertFile,
		"--etcd-servers=" + strings.Join(urls(s.endpoints), ","),
		"--etcd-cafile=" + k.etcdCA.CertFile, "--etcd-certfile=" + k.etcdClient.CertFile, "--etcd-keyfile=" + k.etcdClient.KeyFile,
		"--service-account-key-file=" + k.serviceAccounts.CertFile,
		"--authorization-mode=RBAC",
		"--service-account-signing-key-file=" + k.serviceAccounts.KeyFile,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=10.0.0.0/24",
		// A loopback address is not a valid endpoint of the kubernetes Service.
		"--advertise-address=" + child.Loopback, "--endpoint-reconciler-type=none",
		// No controller makes the service accounts that this plugin demands of pods.
		"--disable-admission-plugins=ServiceAccount",
		"--requestheader-client-ca-file=" + k.frontProxyCA.CertFile, "--requestheader-allowed-names=" + frontProxyUser,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + k.frontProxy.CertFile, "--proxy-client-key-file=" + k.frontProxy.KeyFile,
	}, s.etcd.spec.Cell.APIServerArgs)
}

// config reaches the server as its administrator.
func (s *apiServer) config() *rest.Config {
	k := s.etcd.keys
	return &rest.Config{Host: s.port.URL(), TLSClientConfig: k.apiCA.RESTClientTLS(k.admin)}
}
