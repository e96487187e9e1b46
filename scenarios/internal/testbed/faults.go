package testbed

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// Fault is one thing that can go wrong in a real cluster.
type Fault struct {
	// Name says what happens, and to whom.
	Name string
	// Process, unless empty, names the server that the fault stops. Two such faults of one server must not overlap.
	Process string
	// An error of Inject means that the fault did not land. Heal, unless nil, ends one that did.
	Inject func(context.Context) error
	Heal   func(context.Context) error
}

func instantly(do func()) func(context.Context) error {
	return func(context.Context) error { do(); return nil }
}

// Kill ends a server with no warning, and starts it again.
func Kill(name string, server target.Process) Fault {
	return Fault{Name: name + " is killed", Process: name, Inject: instantly(server.Kill), Heal: server.Start}
}

// Pause stops a server, as a stall of its machine does.
func Pause(name string, server target.Process) Fault {
	return Fault{Name: name + " is paused", Process: name, Inject: instantly(server.Pause), Heal: instantly(server.Resume)}
}

// Hold keeps traffic back, and delivers all of it afterwards.
func Hold(traffic string, gates ...target.Gate) Fault {
	return onGates(traffic+" is held", gates, func(gate target.Gate) { gate.HoldAfter(time.Now()) })
}

// Delay slows traffic down.
func Delay(traffic string, by time.Duration, gates ...target.Gate) Fault {
	return onGates(fmt.Sprintf("%s is delayed by %s", traffic, by), gates, func(gate target.Gate) { gate.Delay(by) })
}

// Cut ends connections, and refuses new ones.
func Cut(traffic string, gates ...target.Gate) Fault {
	return onGates(traffic+" is cut", gates, target.Gate.Cut)
}

func onGates(name string, gates []target.Gate, inject func(target.Gate)) Fault {
	each := func(change func(target.Gate)) {
		for _, gate := range gates {
			change(gate)
		}
	}
	return Fault{Name: name, Inject: instantly(func() { each(inject) }), Heal: instantly(func() { each(target.Gate.Open) })}
}

// PeerGates are those between a member and all others, in both directions.
func (b *Testbed) PeerGates(member int) (gates []target.Gate) {
	for peer := range b.Members {
		if peer != member {
			gates = append(gates, b.Members[member].To[peer], b.Members[peer].To[member])
		}
	}
	return gates
}

// Lag holds a member's log entries but not its heartbeats, so that it stays a follower and falls behind.
func (b *Testbed) Lag(member int) Fault {
	var gates []target.Gate
	for _, peer := range b.Members {
		gates = append(gates, peer.EntriesTo[member])
	}
	return Hold("the replication to "+b.Members[member].Name, gates...)
}

// Failover moves an API server to another member, as a load balancer before etcd does.
func (b *Testbed) Failover(server, member int) Fault {
	return Fault{
		Name:   b.APIServers[server].Name + " fails over to " + b.Members[member].Name,
		Inject: instantly(func() { b.APIServers[server].MoveTo(member) }),
	}
}

// Transfer makes another member the leader.
func (b *Testbed) Transfer(to int) Fault {
	return Fault{Name: "the leader hands over to " + b.Members[to].Name, Inject: func(ctx context.Context) error { return b.TransferLeadership(ctx, to) }}
}

// Compact drops the store's history before a revision.
func (b *Testbed) Compact(member int, revision int64) Fault {
	return Fault{Name: fmt.Sprint("the store is compacted at ", revision), Inject: func(ctx context.Context) error {
		_, err := b.Clients[member].Compact(ctx, revision)
		return err
	}}
}

// Defragment rewrites a member's database, which blocks it meanwhile.
func (b *Testbed) Defragment(member int) Fault {
	return Fault{Name: b.Members[member].Name + " is defragmented", Inject: func(ctx context.Context) error {
		_, err := b.Clients[member].Defragment(ctx, b.Clients[member].Endpoints()[0])
		return err
	}}
}

// catchUpEntries is above the 5,000 entries that a leader keeps behind its last snapshot, by the entries between two snapshots.
const catchUpEntries, fillers = 6200, 100

// CatchUpBySnapshot cuts a member off until the others' log no longer has what it lacks.
func (b *Testbed) CatchUpBySnapshot(member int) Fault {
	fault := Cut("", b.PeerGates(member)...)
	cut, client := fault.Inject, b.Clients[(member+1)%len(b.Clients)]
	fault.Name = b.Members[member].Name + " is cut off until it must catch up by snapshot"
	fault.Inject = func(ctx context.Context) error {
		_ = cut(ctx) // it cannot fail
		if err := fillLog(ctx, client, etcdcheck.QuietKey(b.Members[member].Etcd)); err != nil {
			return errors.Join(err, fault.Heal(ctx))
		}
		return nil
	}
	return fault
}

// fillLog deletes a key that does not exist, which takes a log entry and no revision.
func fillLog(ctx context.Context, client *clientv3.Client, absentKey string) error {
	group, ctx := errgroup.WithContext(ctx)
	for range fillers {
		group.Go(func() error {
			for range catchUpEntries / fillers {
				if _, err := client.Delete(ctx, absentKey); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
