package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	serviceName, serviceNamespace = "watchmatrix-apiservice", metav1.NamespaceSystem
	// flagsVariable has what a server on k8s.io/apiserver needs, for the shell to split into words.
	flagsVariable = "WATCHMATRIX_SERVER_FLAGS"
	// apiServiceGrace is short, as a server with open watches would otherwise linger for a minute.
	apiServiceGrace = 2 * time.Second
)

// apiService is the user's aggregated API server. It stands beside the API server, which passes its requests on.
type apiService struct {
	userServer
	*cluster.APIService
	host endpoint
	// relay is between the two, unless they outlive this process.
	relay     *relay.Relay
	responses relay.Gate
}

func apiServiceDefinition() definition {
	return definition{
		wanted:   func(cell matrix.Cell) bool { return !cell.APIService.IsZero() },
		settings: []report.Setting{"apiService"},
		validate: func(cell matrix.Cell) error {
			if cell.APIService.Install != "" && cell.APIService.Run == "" {
				return errors.New(`the process backend has no node to install an apiService on: give it a line to "run", or use --backend kind`)
			}
			return nil
		},
		start: startAPIService,
	}
}

func startAPIService(ctx context.Context, env *environment, host endpoint) (_ component, err error) {
	asked := env.spec.Cell.APIService
	s := &apiService{userServer: userServer{server: server{environment: env, name: cluster.APIServiceLog}, line: asked.Run, lineDir: asked.Dir}, host: host}
	if strings.Contains(asked.Run, flagsVariable) && strings.ContainsAny(env.keys.tokenFile, " \t\n*?[") {
		return nil, fmt.Errorf("the shell would split the paths in $%s: set WATCHMATRIX_CACHE to a folder with a plain name", flagsVariable)
	}
	if s.APIService, err = cluster.NewAPIService(env.spec.Cell, host.config); err != nil {
		return nil, err
	}
	if err := errors.Join(s.issue(serviceName+"."+serviceNamespace+".svc"), os.MkdirAll(s.dataDir(), 0o700)); err != nil {
		return nil, fmt.Errorf("writing the files of the apiService: %w", err)
	}
	if err := s.start(ctx); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *apiService) start(ctx context.Context) error {
	err := child.WithPorts(ctx, 1, func(ports []child.Port) error {
		s.port = ports[0]
		if err := s.spawnLine(s.variables()...); err != nil {
			return err
		}
		// The API server backs off from a server that is registered before it listens.
		if err := s.await(ctx, "nothing listened at WATCHMATRIX_LISTEN", s.port.Listens); err != nil {
			return err
		}
		return s.register(ctx)
	})
	if err == nil {
		err = s.awaitAvailable(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.Accept(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, s.process.LastOutput())
	}
	return nil
}

func (s *apiService) await(ctx context.Context, missing string, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lineStartLimit, fmt.Errorf("in %s, %s", lineStartLimit, missing))
	defer cancel()
	return s.process.Await(ctx, ready)
}

func (s *apiService) awaitAvailable(ctx context.Context) error {
	return s.await(ctx, "its APIService did not become available", s.Available)
}

// run starts a server again that has ended.
func (s *apiService) run(ctx context.Context) error {
	if err := s.spawnLine(s.variables()...); err != nil {
		return err
	}
	return s.awaitAvailable(ctx)
}

func (s *apiService) dataDir() string { return filepath.Join(s.dir, s.name) }

func (s *apiService) variables() []string {
	keys, kubeconfig, prefix := s.keys, s.kubeconfig(directKubeconfig), path.Join(s.storePrefix(), s.name)
	flags := cluster.Override(s.storeArgs(endpoint{ports: s.host.store}), []string{
		"--etcd-prefix=" + prefix, "--bind-address=" + child.Loopback, "--secure-port=" + s.port.String(),
		"--tls-cert-file=" + s.pair.CertFile, "--tls-private-key-file=" + s.pair.KeyFile,
		"--kubeconfig=" + kubeconfig, "--authentication-kubeconfig=" + kubeconfig, "--authorization-kubeconfig=" + kubeconfig,
	})
	return []string{
		flagsVariable + "=" + strings.Join(flags, " "), "WATCHMATRIX_DATA_DIR=" + s.dataDir(), "WATCHMATRIX_CLIENT_CA=" + keys.frontProxyCA.CertFile,
		"WATCHMATRIX_ETCD_SERVERS=" + strings.Join(urls(s.host.store), ","), "WATCHMATRIX_ETCD_PREFIX=" + prefix,
		"WATCHMATRIX_ETCD_CA=" + keys.etcdCA.CertFile, "WATCHMATRIX_ETCD_CERT=" + keys.etcdClient.CertFile, "WATCHMATRIX_ETCD_KEY=" + keys.etcdClient.KeyFile,
	}
}

// register uses an ExternalName, which needs no pod network and no endpoints, which may not be on loopback.
func (s *apiService) register(ctx context.Context) (err error) {
	port := s.port
	if !s.supervisor.Detach {
		route := relay.Route{Address: s.port.Address(), Responses: []*relay.Gate{&s.responses}}
		if s.relay, err = relay.Start(ctx, func(string) relay.Route { return route }, nil); err != nil {
			return err
		}
		port = s.relay.Port()
	}
	client, err := dynamic.NewForConfig(s.host.config)
	if err != nil {
		return fmt.Errorf("making a client for the API server: %w", err)
	}
	type fields = map[string]any
	create := func(resource schema.GroupVersionResource, kind, namespace, name string, spec fields) {
		object := &unstructured.Unstructured{Object: fields{"metadata": fields{"name": name}, "spec": spec}}
		object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
		if _, refusal := client.Resource(resource).Namespace(namespace).Create(ctx, object, metav1.CreateOptions{}); refusal != nil {
			err = errors.Join(err, fmt.Errorf("creating the %s %s: %w", kind, name, refusal))
		}
	}
	create(schema.GroupVersionResource{Version: "v1", Resource: "services"}, "Service", serviceNamespace, serviceName,
		fields{"type": "ExternalName", "externalName": child.Loopback})
	for _, version := range s.Versions() {
		create(cluster.APIServices(), "APIService", "", version.Version+"."+version.Group, fields{
			"group": version.Group, "version": version.Version, "groupPriorityMinimum": 1000, "versionPriority": 10,
			"service": fields{"namespace": serviceNamespace, "name": serviceName, "port": int(port)}, "caBundle": s.host.config.CAData,
		})
	}
	return err
}

func (s *apiService) endpoint() endpoint { return s.host }

func (s *apiService) describe() report.Component { return s.Component() }

func (s *apiService) addCapabilities(target *scenarios.Target) {
	target.APIService = &scenarios.APIService{Subjects: slices.Clone(s.Subjects), SharesStore: true, Restart: func(ctx context.Context) error {
		s.process.Terminate(apiServiceGrace)
		return s.run(ctx)
	}}
	if s.relay != nil {
		target.APIService.Process, target.APIService.Responses = restartable{&s.server, s.run}, &s.responses
	}
}

func (s *apiService) stop() {
	s.server.stop()
	if s.relay != nil {
		s.relay.Close()
	}
}
