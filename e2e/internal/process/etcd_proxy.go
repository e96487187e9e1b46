package process

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const etcdProxyName = "etcd-proxy"

// etcdProxy is "etcd grpc-proxy", of the first member's release.
type etcdProxy struct {
	server
	store endpoint
}

func etcdProxyDefinition() definition {
	return definition{
		wanted:   func(cell matrix.Cell) bool { return cell.EtcdProxy },
		settings: []report.Setting{"etcdProxy"},
		start: func(ctx context.Context, env *environment, store endpoint) (component, error) {
			return startEtcdProxy(ctx, env, etcdProxyName, store)
		},
	}
}

func startEtcdProxy(ctx context.Context, env *environment, name string, store endpoint) (*etcdProxy, error) {
	program, err := etcdProgram(ctx, env.spec, cluster.EtcdMembers(env.spec.Cell)[0].Version)
	if err != nil {
		return nil, err
	}
	p := &etcdProxy{server: server{environment: env, name: name, program: program}, store: store}
	return p, child.WithPorts(ctx, 1, func(ports []child.Port) error {
		p.port = ports[0]
		if err := p.spawn(p.args()); err != nil {
			return err
		}
		return p.process.Await(ctx, child.Answers(p.keys.storeHTTP(), p.port.URL()+"/health"))
	})
}

func (p *etcdProxy) args() []string {
	ca, own, client := p.keys.etcdCA.CertFile, p.keys.etcdServer, p.keys.etcdClient
	return []string{
		"grpc-proxy", "start", "--endpoints=" + strings.Join(urls(p.store.ports), ","), "--data-dir=" + filepath.Join(p.dir, p.name),
		"--listen-addr=" + p.port.Address(), "--advertise-client-url=" + p.port.Address(),
		"--cacert=" + ca, "--cert=" + client.CertFile, "--key=" + client.KeyFile,
		"--trusted-ca-file=" + ca, "--cert-file=" + own.CertFile, "--key-file=" + own.KeyFile,
	}
}

func (p *etcdProxy) endpoint() endpoint { return p.store.movedTo(p.port) }

func (p *etcdProxy) describe() report.Component {
	return report.Component{Role: report.RoleStoreProxy, Name: "grpc-proxy", Observed: p.program.Version.String(), Digest: p.digest()}
}

func (p *etcdProxy) addCapabilities(target *scenarios.Target) { target.Etcd = p.access(p.endpoint()) }
