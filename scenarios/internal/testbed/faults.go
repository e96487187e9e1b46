package testbed

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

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
func Kill(server target.Server) Fault {
	return Fault{Name: server.Name + " is killed", Process: server.Name, Inject: instantly(server.Kill), Heal: server.Start}
}

// Pause stops a server, as a stall of its machine does.
func Pause(server target.Server) Fault {
	return Fault{Name: server.Name + " is paused", Process: server.Name, Inject: instantly(server.Pause), Heal: instantly(server.Resume)}
}

// Hold keeps traffic back, and delivers all of it afterwards.
func Hold(traffic string, gates ...target.Gate) Fault {
	return onGates(traffic+" is held", gates, target.Gate.Hold)
}

// Delay slows traffic down.
func Delay(traffic string, by time.Duration, gate target.RelayGate) Fault {
	return Fault{Name: fmt.Sprintf("%s is delayed by %s", traffic, by), Inject: instantly(func() { gate.Delay(by) }), Heal: instantly(gate.Open)}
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

// CatchUpBySnapshot cuts a member off until the others' logs no longer have what it lacks. It has landed once the member
// has received a snapshot, which a leader does not send within 30 s of its last.
func (b *Testbed) CatchUpBySnapshot(member int) Fault {
	behind, cut := b.Members[member], Cut("", b.PeerGates(member)...)
	return Fault{Name: behind.Name + " is cut off until it must catch up by snapshot", Inject: func(ctx context.Context) error {
		before, err := behind.SnapshotsReceived(ctx)
		if err != nil {
			return err
		}
		err = errors.Join(cut.Inject(ctx), fillLog(ctx, b.Clients[(member+1)%len(b.Clients)], behind), cut.Heal(ctx))
		if err != nil {
			return err
		}
		return wait.PollUntilContextTimeout(ctx, settle, snapshotLimit, false, func(ctx context.Context) (bool, error) {
			received, err := behind.SnapshotsReceived(ctx)
			return received > before, err
		})
	}}
}

const (
	// snapshotLimit allows for an election, which the member that comes back may cause.
	snapshotLimit = 4 * time.Second
	fillers       = 100
)

// fillLog deletes a key that does not exist, which takes a log entry and no revision. It goes on through elections.
func fillLog(ctx context.Context, client *clientv3.Client, behind target.Member) error {
	var group errgroup.Group
	for range fillers {
		group.Go(func() error {
			for left := behind.LogEntries / fillers; left >= 0 && ctx.Err() == nil; {
				attempt, cancel := context.WithTimeout(ctx, time.Second)
				if _, err := client.Delete(attempt, etcdcheck.QuietKey(behind.Etcd)); err == nil {
					left--
				} else {
					<-attempt.Done()
				}
				cancel()
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
