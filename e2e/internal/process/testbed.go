package process

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// shortLog gives the flags by which a member that was away for some seconds must catch up by snapshot, and the most
// log entries that a leader then keeps. etcd's own limit is up to 105,000.
func shortLog(version matrix.Version) (flags []string, entries int) {
	const betweenSnapshots, catchUp, defaultCatchUp = 200, 600, 5000
	flags = []string{fmt.Sprint("--snapshot-count=", betweenSnapshots)}
	switch {
	case version.Minor() > 5:
		return append(flags, fmt.Sprint("--snapshot-catchup-entries=", catchUp)), betweenSnapshots + catchUp
	case version.Minor() == 5 && version.Patch() >= 21:
		return append(flags, fmt.Sprint("--experimental-snapshot-catchup-entries=", catchUp)), betweenSnapshots + catchUp
	}
	return flags, betweenSnapshots + defaultCatchUp
}

// StoreTestbeds gives testbeds with no API server to a cell of another backend. Their servers end with this process.
func StoreTestbeds(spec cluster.Spec) (scenarios.Testbeds, error) {
	spec.Detach = false
	return newControlPlane(spec, spec.StateDir)
}

// OneNode implements scenarios.Testbeds.
func (*controlPlane) OneNode() bool { return false }

// StartTestbed implements scenarios.Testbeds.
func (c *controlPlane) StartTestbed(ctx context.Context, apiServers int) (_ *scenarios.Testbed, err error) {
	// Known issues go by the oldest member's version, so that is the one whose faults must show.
	cell := c.spec.Cell
	oldest := slices.MinFunc(cluster.EtcdMembers(cell), func(a, b matrix.EtcdMember) int { return a.Version.Compare(b.Version) })
	cell.EtcdMembers = slices.Repeat([]matrix.EtcdMember{{Version: oldest.Version}}, quorumMembers)
	var logEntries int
	if !cell.Etcd.IsZero() {
		program, err := etcdProgram(ctx, c.spec, oldest.Version)
		if err != nil {
			return nil, err
		}
		var flags []string
		flags, logEntries = shortLog(program.Version)
		cell.EtcdArgs = cluster.Override(flags, cell.EtcdArgs)
	}
	plane, err := c.newScratch("testbed", cell, c.supervisor.Unwatched())
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			plane.discard()
		}
	}()
	plane.relayPeers = true
	if err := plane.start(ctx, plane.environment, definitionsOf(cell)[0]); err != nil {
		return nil, err
	}
	bed := &scenarios.Testbed{
		Members: plane.testbedMembers(logEntries), APIServers: make([]scenarios.APIServer, apiServers), Health: plane.supervisor.Health, Stop: plane.discard,
		LogDir: c.spec.LogDir,
	}
	if cell.EtcdProxy {
		bed.Proxies = make([]scenarios.Server, apiServers)
	}
	// In turn: of two that start on an empty store, one may exit because the other has made the Service IP allocator.
	for n := range apiServers {
		if err := plane.startRelayedAPIServer(ctx, bed, n); err != nil {
			return nil, err
		}
	}
	return bed, nil
}

func (c *controlPlane) testbedMembers(logEntries int) (members []scenarios.Member) {
	if k := componentOf[*kine](c.stack); k != nil {
		return []scenarios.Member{{Server: k.respawned(k.args), Etcd: c.access(k.endpoint())}}
	}
	store := componentOf[*etcd](c.stack)
	for _, m := range store.members {
		member := scenarios.Member{
			Server: m.respawned(func() []string { return store.args(m) }), Etcd: c.access(store.endpoint().movedTo(m.port)), LogEntries: logEntries,
			SnapshotsReceived: func(ctx context.Context) (int, error) {
				return counter(ctx, store.http, m.port.URL(), "etcd_network_snapshot_receive_success", nil)
			},
		}
		for i := range store.members {
			member.To, member.EntriesTo = append(member.To, &m.relay.to[i]), append(member.EntriesTo, &m.relay.entriesTo[i])
			member.MessagesTo = append(member.MessagesTo, &m.relay.messagesTo[i])
		}
		members = append(members, member)
	}
	return members
}

// startRelayedAPIServer puts the relay right before the store, and any proxy before the relay.
func (c *controlPlane) startRelayedAPIServer(ctx context.Context, bed *scenarios.Testbed, n int) error {
	store := c.top()
	var toStore, fromStore relay.Gate
	// Each choice of member has a gate of its own, whose cut ends the connections that were made under it.
	type choice struct {
		port child.Port
		gate relay.Gate
	}
	var current atomic.Pointer[choice]
	current.Store(&choice{port: store.ports[n%len(store.ports)]})
	link, err := relay.Start(ctx, func(string) relay.Route {
		chosen := current.Load()
		return relay.Route{Address: chosen.port.Address(), Requests: []*relay.Gate{&toStore, &chosen.gate}, Responses: []*relay.Gate{&fromStore}}
	}, nil)
	if err != nil {
		return err
	}
	c.onDiscard(link.Close)
	// The members count the version checks of all API servers together, so no server can wait for its own.
	below := endpoint{ports: []child.Port{link.Port()}}
	if bed.Proxies != nil {
		p, err := startEtcdProxy(ctx, c.environment, fmt.Sprintf("%s-%d", etcdProxyName, n+1), below)
		if err != nil {
			return err
		}
		below, bed.Proxies[n] = p.endpoint(), p.respawned(p.args)
	}
	s, err := startAPIServer(ctx, c.environment, fmt.Sprintf("%s-%d", cluster.APIServerName, n+1), below)
	if err != nil {
		return err
	}
	bed.APIServers[n] = scenarios.APIServer{
		Server: scenarios.Server{Name: s.name, Process: restartable{&s.server, s.runUntilReady}},
		Config: s.endpoint().config, ToStore: &toStore, FromStore: &fromStore,
		MoveTo: func(member int) { current.Swap(&choice{port: store.ports[member]}).gate.Cut() },
	}
	return nil
}

// startTries bounds how often an API server is started before it is ready.
const startTries = 10

// runUntilReady does as a kubelet does: an API server exits if its store fails it while it starts. It gives up once
// another server has died, as that may be its store.
func (s *apiServer) runUntilReady(ctx context.Context) (err error) {
	for range startTries {
		if err = s.run(ctx); err == nil || ctx.Err() != nil || s.supervisor.Health() != nil {
			break
		}
		s.stop()
	}
	return err
}

// respawned is a server that is not waited for when it starts again.
func (s *server) respawned(args func() []string) scenarios.Server {
	return scenarios.Server{Name: s.name, Process: restartable{s, func(context.Context) error { return s.spawn(args()) }}}
}

// restartable implements scenarios.Process.
type restartable struct {
	server *server
	start  func(context.Context) error
}

func (r restartable) Kill()                           { r.server.process.Crash() }
func (r restartable) Start(ctx context.Context) error { return r.start(ctx) }
func (r restartable) Pause()                          { r.server.process.Pause() }
func (r restartable) Resume()                         { r.server.process.Resume() }

// cleanups are what a stack has to close beside its processes.
type cleanups struct {
	mu  sync.Mutex
	all []func()
}

func (c *cleanups) onDiscard(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = append(c.all, cleanup)
}

func (c *cleanups) cleanUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cleanup := range slices.Backward(c.all) {
		cleanup()
	}
	c.all = nil
}
