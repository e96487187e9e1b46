package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// versionCheckWait is long for one call that began before the server was ready. It may run out:
// a server with both WatchList and ConsistentListFromCache off never makes the call.
const versionCheckWait = 10 * time.Second

// apiServerGrace is short, as a server with open watches would otherwise linger for a minute.
const apiServerGrace = time.Second

// directKubeconfig goes straight to the API server, whatever stands above it.
const directKubeconfig = "direct.kubeconfig"

// apiServer is one kube-apiserver.
type apiServer struct {
	server
	store endpoint
	// replicas counts those that scenarios have started, to number the logs.
	replicas atomic.Int32
}

func apiServerDefinition() definition {
	return definition{
		wanted:   func(cell matrix.Cell) bool { return cell.KCP.IsZero() },
		settings: []report.Setting{"apiserverArgs", "binaries.apiserver", "aggregated", "upgrade.kubernetes", "upgrade.steps", "seed", "duration"},
		prepare:  prepareServer,
		start: func(ctx context.Context, env *environment, store endpoint) (s component, err error) {
			if env.twoAPIServers {
				s, err = startPair(ctx, env, store)
			} else {
				s, err = startAPIServer(ctx, env, cluster.APIServerName, store)
			}
			if err != nil {
				return nil, err
			}
			return s, env.writeKubeconfig(directKubeconfig, s.endpoint().config)
		},
	}
}

func prepareServer(ctx context.Context, spec cluster.Spec) error {
	_, err := serverProgram(ctx, spec)
	return err
}

func startAPIServer(ctx context.Context, env *environment, name string, store endpoint) (*apiServer, error) {
	program, err := serverProgram(ctx, env.spec)
	if err != nil {
		return nil, err
	}
	s := &apiServer{server: server{environment: env, name: name, program: program}, store: store}
	return s, child.WithPorts(ctx, 1, func(ports []child.Port) error {
		s.port = ports[0]
		return s.run(ctx)
	})
}

// run also starts a server again that was stopped.
func (s *apiServer) run(ctx context.Context) error {
	// The default namespace is made in the background, and readiness does not wait for it.
	return s.launch(ctx, s.args(), "/readyz", "/api/v1/namespaces/default")
}

// replace ends the server under its clients, and starts the program at the same address.
func (s *apiServer) replace(ctx context.Context, program binaries.Binary) error {
	s.process.Terminate(apiServerGrace)
	s.program = program
	return s.run(ctx)
}

// launch returns once every path answers and the server has learnt the store's version.
func (s *apiServer) launch(ctx context.Context, args []string, readyPaths ...string) error {
	client, err := rest.HTTPClientFor(s.endpoint().config)
	if err != nil {
		return fmt.Errorf("making a client for %s: %w", s.name, err)
	}
	defer client.CloseIdleConnections()
	checksBefore, err := s.store.checksSoFar(ctx)
	if err != nil {
		return fmt.Errorf("before starting %s: %w", s.name, err)
	}
	if err := s.spawn(args); err != nil {
		return err
	}
	for _, path := range readyPaths {
		if err := s.process.Await(ctx, child.Answers(client, s.port.URL()+path)); err != nil {
			return err
		}
	}
	return s.awaitVersionChecks(ctx, checksBefore+len(s.store.ports))
}

func (s *apiServer) awaitVersionChecks(ctx context.Context, want int) error {
	// The call is among the first of the hundreds that the store has answered by now.
	if s.store.versionChecks == nil {
		return nil
	}
	giveUp := time.Now().Add(versionCheckWait)
	return s.process.Await(ctx, func(ctx context.Context) error {
		checks, err := s.store.versionChecks(ctx)
		if err == nil && checks < want && time.Now().Before(giveUp) {
			return errors.New("it has not yet asked etcd for its version")
		}
		return err
	})
}

func (s *apiServer) args() []string {
	k := s.keys
	return cluster.Override(append(s.storeArgs(s.store),
		"--bind-address="+child.Loopback,
		"--secure-port="+s.port.String(),
		"--tls-cert-file="+k.apiServer.CertFile, "--tls-private-key-file="+k.apiServer.KeyFile,
		"--client-ca-file="+k.apiCA.CertFile, "--token-auth-file="+k.tokenFile,
		"--service-account-key-file="+k.serviceAccounts.CertFile,
		"--authorization-mode=RBAC",
		"--service-account-signing-key-file="+k.serviceAccounts.KeyFile,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=10.0.0.0/24",
		// A loopback address is not a valid endpoint of the kubernetes Service.
		"--advertise-address="+child.Loopback, "--endpoint-reconciler-type=none",
		// No controller makes the service accounts that this plugin demands of pods.
		"--disable-admission-plugins=ServiceAccount",
		"--requestheader-client-ca-file="+k.frontProxyCA.CertFile, "--requestheader-allowed-names="+frontProxyUser,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file="+k.frontProxy.CertFile, "--proxy-client-key-file="+k.frontProxy.KeyFile,
	), s.spec.Cell.APIServerArgs)
}

func (s *apiServer) endpoint() endpoint {
	config := &rest.Config{Host: s.port.URL(), TLSClientConfig: s.keys.apiCA.RESTClientTLS(s.keys.admin)}
	return endpoint{ports: []child.Port{s.port}, config: config, store: s.store.ports}
}

func (s *apiServer) describe() report.Component {
	return report.Component{Role: report.RoleAPIServer, Name: s.name, Digest: s.digest(), Flags: slices.Clone(s.spec.Cell.APIServerArgs)}
}

func (s *apiServer) addCapabilities(target *scenarios.Target) {
	target.Replicas = s
	target.Aggregator = Aggregator{
		Mode: s.spec.Cell.Aggregated, Kubeconfig: s.kubeconfig(directKubeconfig), Binaries: s.spec.Binaries, Supervisor: s.supervisor,
	}
}
