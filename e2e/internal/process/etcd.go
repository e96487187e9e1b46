package process

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

// etcd is a cell's store: its members, and the proxy before them if the cell has one.
type etcd struct {
	*site
	members []*member
	// endpoints are what the API server is given.
	endpoints []child.Port
	http      *http.Client
}

type member struct {
	name          string
	advertiseHost string
	program       binaries.Binary
	client, peer  child.Port
	process       *child.Process
}

func startEtcd(ctx context.Context, site *site) (*etcd, error) {
	transport := &http.Transport{TLSClientConfig: site.keys.etcdTLS.Clone(), DisableKeepAlives: true}
	e := &etcd{site: site, http: &http.Client{Transport: transport}}
	wanted := cluster.EtcdMembers(site.spec.Cell)
	for i, want := range wanted {
		program, err := etcdProgram(ctx, site.spec, want.Version)
		if err != nil {
			return nil, err
		}
		m := &member{name: "etcd", advertiseHost: cmp.Or(want.AdvertiseHost, child.Loopback), program: program}
		if len(wanted) > 1 {
			m.name = fmt.Sprintf("etcd-%d", i+1)
		}
		e.members = append(e.members, m)
	}
	err := child.WithPorts(ctx, 2*len(e.members), func(ports []child.Port) error {
		e.endpoints = ports[:len(e.members)]
		for i, m := range e.members {
			m.client, m.peer = ports[i], ports[len(e.members)+i]
		}
		if err := e.wipe(); err != nil {
			return err
		}
		return e.run(ctx, e.members...)
	})
	if err == nil && site.spec.Cell.EtcdProxy {
		err = e.startProxy(ctx)
	}
	return e, err
}

// wipe ends every member and removes its data.
func (e *etcd) wipe() error {
	for _, m := range e.members {
		if m.process != nil {
			m.process.Kill()
		}
		if err := os.RemoveAll(e.dataDir(m)); err != nil {
			return fmt.Errorf("removing the data of %s: %w", m.name, err)
		}
	}
	return nil
}

// run starts members and awaits them together, as none is healthy before there is a quorum.
func (e *etcd) run(ctx context.Context, members ...*member) error {
	for _, m := range members {
		process, err := e.family.Start(child.Command{Name: e.prefix + m.name, Path: m.program.Path, Args: e.args(m)})
		if err != nil {
			return err
		}
		m.process = process
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range members {
		group.Go(func() error { return m.process.Await(ctx, child.Answers(e.http, m.client.URL()+"/health")) })
	}
	return group.Wait()
}

func (e *etcd) args(m *member) []string {
	ca, server := e.keys.etcdCA.CertFile, e.keys.etcdServer
	return cluster.Override(append(e.identity(m),
		"--listen-client-urls="+m.client.URL(),
		"--advertise-client-urls=https://"+net.JoinHostPort(m.advertiseHost, m.client.String()),
		"--listen-peer-urls="+m.peer.URL(),
		"--client-cert-auth=true", "--trusted-ca-file="+ca, "--cert-file="+server.CertFile, "--key-file="+server.KeyFile,
		"--peer-client-cert-auth=true", "--peer-trusted-ca-file="+ca, "--peer-cert-file="+server.CertFile, "--peer-key-file="+server.KeyFile,
		// The data need not survive the machine, and a shared disk would stall every cell at once.
		"--unsafe-no-fsync=true",
	), cluster.EtcdSettings(e.spec.Cell, m.program.Version))
}

// identity is the flags that say who a member is and where its data lies.
func (e *etcd) identity(m *member) []string {
	var peers []string
	for _, peer := range e.members {
		peers = append(peers, peer.name+"="+peer.peer.URL())
	}
	return []string{
		"--name=" + m.name,
		"--data-dir=" + e.dataDir(m),
		"--initial-advertise-peer-urls=" + m.peer.URL(),
		"--initial-cluster=" + strings.Join(peers, ","),
	}
}

func (e *etcd) dataDir(m *member) string {
	return filepath.Join(e.dir, m.name)
}

func (e *etcd) startProxy(ctx context.Context) error {
	ca, server, client := e.keys.etcdCA.CertFile, e.keys.etcdServer, e.keys.etcdClient
	members := strings.Join(urls(e.endpoints), ",")
	return child.WithPorts(ctx, 1, func(ports []child.Port) error {
		e.endpoints = ports
		proxy, err := e.family.Start(child.Command{Name: e.prefix + "etcd-proxy", Path: e.members[0].program.Path, Args: []string{
			"grpc-proxy", "start", "--endpoints=" + members, "--data-dir=" + filepath.Join(e.dir, "etcd-proxy"),
			"--listen-addr=" + ports[0].Address(), "--advertise-client-url=" + ports[0].Address(),
			"--cacert=" + ca, "--cert=" + client.CertFile, "--key=" + client.KeyFile,
			"--trusted-ca-file=" + ca, "--cert-file=" + server.CertFile, "--key-file=" + server.KeyFile,
		}})
		if err != nil {
			return err
		}
		return proxy.Await(ctx, child.Answers(e.http, ports[0].URL()+"/health"))
	})
}

// oldest is the member whose version stands for the whole store.
func (e *etcd) oldest() *member {
	return slices.MinFunc(e.members, func(a, b *member) int { return a.program.Version.Compare(b.program.Version) })
}

// versionChecks counts the Status calls that the members have answered. An API server makes one for
// each of its endpoints, in the background, and takes progress requests as unsupported until the answer.
func (e *etcd) versionChecks(ctx context.Context) (int, error) {
	total := 0
	for _, m := range e.members {
		count, err := statusAnswers(ctx, e.http, m.client.URL())
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// ClientConfig implements scenarios.Etcd.
func (e *etcd) ClientConfig() clientv3.Config {
	return clientv3.Config{Endpoints: urls(e.endpoints), TLS: e.keys.etcdTLS.Clone()}
}

// DialContext implements scenarios.Dialer. It asks no name server: only "localhost" and the names under it exist.
func (*etcd) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix("."+host, ".localhost") {
		host = child.Loopback
	} else if !net.ParseIP(host).IsLoopback() {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
}

// Disposable implements scenarios.Etcd.
func (*etcd) Disposable() bool { return true }

func urls(ports []child.Port) []string {
	var all []string
	for _, port := range ports {
		all = append(all, port.URL())
	}
	return all
}
