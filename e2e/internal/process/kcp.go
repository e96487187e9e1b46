package process

import (
	"context"
	"fmt"
	"path/filepath"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// kcp is a single shard of kcp, which takes the place of a cell's kube-apiserver.
type kcp struct {
	shard *apiServer
	// consumers are the logical clusters that bind the export. exportURL is its virtual workspace.
	consumers []string
	exportURL string
}

func kcpDefinition() definition {
	return definition{
		wanted:   func(cell matrix.Cell) bool { return !cell.KCP.IsZero() },
		settings: []report.Setting{"kcp", "binaries.kcp"},
		prepare:  prepareServer,
		start:    startKCP,
	}
}

func startKCP(ctx context.Context, env *environment, store endpoint) (component, error) {
	program, err := serverProgram(ctx, env.spec)
	if err != nil {
		return nil, err
	}
	k := &kcp{shard: &apiServer{server: server{environment: env, name: cluster.KCPName, program: program}, store: store}}
	err = child.WithPorts(ctx, 1, func(ports []child.Port) error {
		k.shard.port = ports[0]
		return k.shard.launch(ctx, k.args(), "/readyz")
	})
	if err != nil {
		return nil, err
	}
	if err := k.makeWorkspaces(ctx); err != nil {
		return nil, fmt.Errorf("making kcp's workspaces: %w", err)
	}
	return k, env.writeKubeconfig(directKubeconfig, k.endpoint().config)
}

func (k *kcp) args() []string {
	keys, port := k.shard.keys, k.shard.port
	return append([]string{"start"}, cluster.Override(append(k.shard.storeArgs(k.shard.store),
		"--root-directory="+filepath.Join(k.shard.dir, "kcp"),
		"--bind-address="+child.Loopback,
		"--secure-port="+port.String(),
		// kcp calls itself at these addresses, which otherwise are that of the default route.
		"--external-hostname="+child.Loopback, "--shard-base-url="+port.URL(), "--shard-external-url="+port.URL(),
		"--tls-cert-file="+keys.apiServer.CertFile, "--tls-private-key-file="+keys.apiServer.KeyFile,
		"--client-ca-file="+keys.apiCA.CertFile, "--token-auth-file="+keys.tokenFile,
	), k.shard.spec.Cell.APIServerArgs)...)
}

// endpoint is that of an ordinary workspace, which holds nothing of the wildcard views' own.
func (k *kcp) endpoint() endpoint {
	return endpoint{ports: []child.Port{k.shard.port}, config: k.at(k.clusterURL(rootCluster + ":" + plainWorkspace))}
}

func (k *kcp) describe() report.Component { return k.shard.describe() }

func (k *kcp) addCapabilities(target *scenarios.Target) { target.LogicalClusters = k }

func (k *kcp) stop() { k.shard.stop() }

// at reaches a URL of the shard as its administrator, who alone may read /clusters/*.
func (k *kcp) at(url string) *rest.Config {
	config := k.shard.endpoint().config
	config.Host = url
	return config
}

func (k *kcp) clusterURL(path string) string { return k.shard.port.URL() + "/clusters/" + path }

// Wildcards makes it a target's LogicalClusters. The views show different types, so neither disturbs the other.
func (k *kcp) Wildcards(context.Context) ([]scenarios.Wildcard, error) {
	view := func(url string, subject scenarios.Subject) scenarios.Wildcard {
		clusters := map[string]*rest.Config{}
		for _, name := range k.consumers {
			clusters[name] = k.at(k.clusterURL(name))
		}
		return scenarios.Wildcard{Config: k.at(url), Subject: subject, Clusters: clusters}
	}
	return []scenarios.Wildcard{
		// An ordinary CRD is not served under "*".
		view(k.clusterURL("*"), scenarios.Subject{Resource: configMaps(), Kind: "ConfigMap"}),
		view(k.exportURL+"/clusters/*", scenarios.Subject{Resource: exported(), Kind: exportedKind}),
	}, nil
}
