// Package testbed injects faults into a control plane that a scenario has to itself.
package testbed

import (
	"context"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

const (
	// statusTimeout is for a request that a running member answers by itself.
	statusTimeout = 500 * time.Millisecond
	// electionLimit allows for several split votes, each of up to twice etcd's election timeout of a second.
	electionLimit = 15 * time.Second
)

// Testbed is a running control plane, with a client for each member of its store.
type Testbed struct {
	*target.Testbed
	// Clients reach the members past every relay, as a user who may do everything.
	Clients []*clientv3.Client
	t       *suite.T
}

// Start starts a testbed that ends with the attempt.
func Start(t *suite.T, apiServers int) *Testbed {
	started, err := t.Target.Testbeds.StartTestbed(t.Context(), apiServers)
	t.Must(err, "starting servers to inject faults into")
	b := &Testbed{Testbed: started, t: t}
	t.Cleanup(func(context.Context) error { b.Close(); return nil })
	for _, member := range b.Members {
		client, err := etcdcheck.DialAsRoot(member.Etcd)
		t.Must(err, "reaching "+member.Name)
		b.Clients = append(b.Clients, client)
	}
	// The scenario stops these servers itself, so their outages excuse nothing. The target's, if they are others, show a starved machine.
	ping := t.Client.Ping
	if b.OneNode {
		ping = func(context.Context) error { return nil }
	}
	t.UseClock(clock.New(ping))
	t.UseHealth(b.Health)
	t.UnderFaults = true
	return b
}

// Close ends the testbed before the attempt does.
func (b *Testbed) Close() {
	for _, client := range b.Clients {
		_ = client.Close() // it reports its own cancellation
	}
	b.Clients = nil
	b.t.UseHealth(nil)
	b.Stop()
}

// Via is the scenario at one of the API servers. Its waits go on while that server is down.
func (b *Testbed) Via(server int) *suite.T {
	t := b.t.On(target.Target{Config: b.APIServers[server].Config, Etcd: b.t.Target.Etcd})
	t.UseClock(clock.New(b.t.Client.Ping))
	t.UnderFaults = true
	return t
}

// Status is what a member says of itself, or nil if it does not answer.
func (b *Testbed) Status(ctx context.Context, member int) *clientv3.StatusResponse {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, _ := etcdcheck.Status(ctx, b.Clients[member])
	return status
}

// Leads tells whether a member takes itself for the leader.
func (b *Testbed) Leads(ctx context.Context, member int) bool {
	status := b.Status(ctx, member)
	return status != nil && status.Leader == status.Header.GetMemberId()
}

// Leader is the first member that takes itself for the leader, or -1.
func (b *Testbed) Leader(ctx context.Context, except ...int) int {
	for member := range b.Members {
		if !slices.Contains(except, member) && b.Leads(ctx, member) {
			return member
		}
	}
	return -1
}

// AwaitLeader waits for an election.
func (b *Testbed) AwaitLeader(except ...int) (leader int) {
	if !b.t.Wait(electionLimit, func() bool { leader = b.Leader(b.t.Context(), except...); return leader >= 0 }) {
		b.t.Retryf("etcd elected no leader in %s", electionLimit)
	}
	return leader
}

// TransferLeadership asks the leader to hand over.
func (b *Testbed) TransferLeadership(ctx context.Context, to int) error {
	ctx, cancel := context.WithTimeout(ctx, etcdcheck.RequestTimeout)
	defer cancel()
	leader, status := b.Leader(ctx), b.Status(ctx, to)
	if leader < 0 || status == nil {
		return fmt.Errorf("there is no leader, or %s does not answer", b.Members[to].Name)
	}
	_, err := b.Clients[leader].MoveLeader(ctx, status.Header.GetMemberId())
	return err
}

// MakeLeader returns once that member leads, and every other follows it.
func (b *Testbed) MakeLeader(leader int) {
	ctx := b.t.Context()
	agreed := func() bool {
		if !b.Leads(ctx, leader) {
			_ = b.TransferLeadership(ctx, leader) // it is asked again
			return false
		}
		for _, client := range b.Clients {
			if clock.Ping(ctx, func(ctx context.Context) error { _, err := client.Get(ctx, "none"); return err }) != nil {
				return false
			}
		}
		return b.Leads(ctx, leader)
	}
	if !b.t.Wait(electionLimit, agreed) {
		b.t.Retryf("%s did not become the leader in %s", b.Members[leader].Name, electionLimit)
	}
}

// OpenGates ends every fault of the network.
func (b *Testbed) OpenGates() {
	for _, member := range b.Members {
		for _, gate := range slices.Concat(member.To, member.EntriesTo, member.MessagesTo) {
			gate.Open()
		}
	}
	for _, server := range b.APIServers {
		server.ToStore.Open()
		server.FromStore.Open()
	}
}
