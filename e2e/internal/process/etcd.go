package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// memberGrace is short of the 7 s that etcd waits for open watches. A leader is so lost without a hand-over.
const memberGrace = 2 * time.Second

// etcd is a store of one or more members.
type etcd struct {
	*environment
	members []*member
	http    *http.Client
}

// member serves its clients at its server's port.
type member struct {
	server
	advertiseHost string
	peer          child.Port
	// relay is set in a testbed.
	relay *peerRelay
}

func etcdDefinition() definition {
	return definition{
		wanted: func(cell matrix.Cell) bool { return !cell.Etcd.IsZero() },
		settings: []report.Setting{
			"progressNotify", "etcdArgs", "binaries.etcd", "etcdAuth", "etcdMembers", "etcdMembers.advertiseHost",
			"upgrade.to", "upgrade.skipRestart", "upgrade.skipRevisionBump",
		},
		validate: validateEtcd,
		prepare:  prepareEtcd,
		start:    startEtcd,
	}
}

func validateEtcd(cell matrix.Cell) error {
	var problems []error
	for _, member := range cell.EtcdMembers {
		if ip := net.ParseIP(member.AdvertiseHost); ip != nil && !ip.IsLoopback() {
			problems = append(problems, fmt.Errorf("the process backend stays on loopback, so no etcd member can advertise %s", ip))
		}
	}
	return errors.Join(problems...)
}

func prepareEtcd(ctx context.Context, spec cluster.Spec) error {
	for _, member := range cluster.EtcdMembers(spec.Cell) {
		if _, err := etcdProgram(ctx, spec, member.Version); err != nil {
			return err
		}
	}
	return nil
}

func startEtcd(ctx context.Context, env *environment, _ endpoint) (component, error) {
	e := &etcd{environment: env, http: env.keys.storeHTTP()}
	wanted := cluster.EtcdMembers(env.spec.Cell)
	for i, want := range wanted {
		program, err := etcdProgram(ctx, env.spec, want.Version)
		if err != nil {
			return nil, err
		}
		m := &member{server: server{environment: env, name: "etcd", program: program}, advertiseHost: cmp.Or(want.AdvertiseHost, child.Loopback)}
		if len(wanted) > 1 {
			m.name = fmt.Sprintf("etcd-%d", i+1)
		}
		e.members = append(e.members, m)
	}
	if env.relayPeers {
		if err := e.startPeerRelays(ctx); err != nil {
			return nil, err
		}
	}
	err := child.WithPorts(ctx, 2*len(e.members), func(ports []child.Port) error {
		for i, m := range e.members {
			m.port, m.peer = ports[i], ports[len(e.members)+i]
		}
		if err := e.wipe(); err != nil {
			return err
		}
		return e.run(ctx, e.members...)
	})
	if err == nil && env.spec.Cell.EtcdAuth {
		err = e.enableAuth(ctx)
	}
	return e, err
}

// wipe ends every member and removes its data.
func (e *etcd) wipe() error {
	e.stop()
	for _, m := range e.members {
		if err := os.RemoveAll(e.dataDir(m)); err != nil {
			return fmt.Errorf("removing the data of %s: %w", m.name, err)
		}
	}
	return nil
}

// run starts members and awaits them together, as none is healthy before there is a quorum.
func (e *etcd) run(ctx context.Context, members ...*member) error {
	for _, m := range members {
		if err := m.spawn(e.args(m)); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range members {
		group.Go(func() error { return m.process.Await(ctx, child.Answers(e.http, m.port.URL()+"/health")) })
	}
	return group.Wait()
}

func (e *etcd) args(m *member) []string {
	ca, server, peer := e.keys.etcdCA.CertFile, e.keys.etcdServer, m.peerCertificate()
	return cluster.Override(append(e.identity(m),
		"--listen-client-urls="+m.port.URL(),
		"--advertise-client-urls=https://"+net.JoinHostPort(m.advertiseHost, m.port.String()),
		"--listen-peer-urls="+m.peer.URL(),
		"--client-cert-auth=true", "--trusted-ca-file="+ca, "--cert-file="+server.CertFile, "--key-file="+server.KeyFile,
		"--peer-client-cert-auth=true", "--peer-trusted-ca-file="+ca, "--peer-cert-file="+peer.CertFile, "--peer-key-file="+peer.KeyFile,
		// The data need not survive the machine, and a shared disk would stall every cell at once.
		"--unsafe-no-fsync=true",
	), cluster.EtcdSettings(e.spec.Cell, m.program.Version))
}

// identity is the flags that say who a member is and where its data lies.
func (e *etcd) identity(m *member) []string {
	var peers []string
	for _, peer := range e.members {
		peers = append(peers, peer.name+"="+peer.advertisedPeerURL())
	}
	return []string{
		"--name=" + m.name,
		"--data-dir=" + e.dataDir(m),
		"--initial-advertise-peer-urls=" + m.advertisedPeerURL(),
		"--initial-cluster=" + strings.Join(peers, ","),
	}
}

func (e *etcd) dataDir(m *member) string {
	return filepath.Join(e.dir, m.name)
}

func (e *etcd) endpoint() endpoint {
	at := endpoint{versionChecks: e.versionChecks}
	for _, m := range e.members {
		at.ports = append(at.ports, m.port)
	}
	return at
}

func (e *etcd) describe() report.Component {
	oldest := e.oldest()
	return report.Component{
		Role: report.RoleStore, Name: cluster.EtcdName, Digest: oldest.digest(), Flags: cluster.EtcdSettings(e.spec.Cell, oldest.program.Version),
	}
}

func (e *etcd) addCapabilities(target *scenarios.Target) {
	target.Etcd, target.MemberDialer = e.access(e.endpoint()), e
}

func (e *etcd) stop() {
	for _, m := range e.members {
		m.stop()
	}
}

// replace ends a member under its clients, and starts the program on its data.
func (e *etcd) replace(ctx context.Context, m *member, program binaries.Binary) error {
	m.process.Terminate(memberGrace)
	m.program = program
	return e.run(ctx, m)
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
		count, err := statusAnswers(ctx, e.http, m.port.URL())
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// DialContext makes it a target's MemberDialer. It asks no name server: only "localhost" and the names under it exist.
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
