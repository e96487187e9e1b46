package robustness

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
)

// kind makes a fault for a step.
type kind struct {
	name string
	// needs tells whether a testbed can have it.
	needs func(*target.Testbed) bool
	// routineGap is set for those that happen in a healthy cluster too. They come all the time, at most that far apart,
	// beside the bursts of the others.
	routineGap time.Duration
	// long ones come alone, and last until the servers' own timeouts have passed.
	long bool
	// onFollower ones do nothing to a leader.
	onFollower bool
	// optional ones are aimed at a component that few cells have, and are not missed without it.
	optional bool
	fault    func(*injector, step) testbed.Fault
}

const (
	// failoverKind is the first of the kinds.
	failoverKind = 0
	longestDelay = 700 * time.Millisecond
	// longGap is for a routine fault that holds writes up.
	shortGap, longGap = 4 * time.Second, 10 * time.Second
)

func kinds() []kind {
	always := func(*target.Testbed) bool { return true }
	relays := func(b *target.Testbed) bool { return !b.OneNode }
	peers := func(b *target.Testbed) bool { return len(b.Members) > 1 }
	etcd := func(b *target.Testbed) bool { return peers(b) || b.OneNode }
	proxies := func(b *target.Testbed) bool { return len(b.Proxies) > 0 }
	delay := func(s step) time.Duration {
		return time.Duration(s.amount * float64(longestDelay)).Round(time.Millisecond)
	}
	partition := func(i *injector, s step) testbed.Fault {
		return testbed.Cut("the peer traffic of "+i.Members[s.member].Name, i.PeerGates(s.member)...)
	}
	return []kind{
		{name: "failover", needs: peers, fault: func(i *injector, s step) testbed.Fault {
			fault := i.Failover(s.server, s.member)
			fault.Heal = func(context.Context) error { i.APIServers[s.server].MoveTo(s.peer); return nil }
			return fault
		}},
		{name: "killing a member", needs: always, fault: func(i *injector, s step) testbed.Fault { return testbed.Kill(i.Members[s.member].Server) }},
		{name: "pausing a member", needs: always, fault: func(i *injector, s step) testbed.Fault { return testbed.Pause(i.Members[s.member].Server) }},
		{name: "killing an API server", needs: always, fault: func(i *injector, s step) testbed.Fault { return testbed.Kill(i.APIServers[s.server].Server) }},
		{name: "pausing an API server", needs: always, fault: func(i *injector, s step) testbed.Fault { return testbed.Pause(i.APIServers[s.server].Server) }},
		{name: "killing a proxy", needs: proxies, optional: true, fault: func(i *injector, s step) testbed.Fault { return testbed.Kill(i.Proxies[s.server]) }},
		{name: "pausing a proxy", needs: proxies, optional: true, fault: func(i *injector, s step) testbed.Fault { return testbed.Pause(i.Proxies[s.server]) }},
		{name: "holding an API server's traffic", needs: always, fault: func(i *injector, s step) testbed.Fault { return testbed.Hold(i.storeTraffic(s)) }},
		{name: "cutting an API server's traffic", needs: always, fault: func(i *injector, s step) testbed.Fault { return testbed.Cut(i.storeTraffic(s)) }},
		{name: "delaying an API server's traffic", needs: relays, fault: func(i *injector, s step) testbed.Fault {
			traffic, gate := i.storeTraffic(s)
			return testbed.Delay(traffic, delay(s), gate.(target.RelayGate))
		}},
		{name: "defragmentation", needs: etcd, fault: func(i *injector, s step) testbed.Fault { return i.Defragment(s.member) }},
		{name: "partitioning a member", needs: peers, fault: partition},
		{name: "a long partition", needs: peers, long: true, fault: partition},
		{name: "holding a member's traffic", needs: peers, fault: func(i *injector, s step) testbed.Fault {
			return testbed.Hold("the peer traffic of "+i.Members[s.member].Name, i.PeerGates(s.member)...)
		}},
		{name: "holding traffic between members", needs: peers, fault: func(i *injector, s step) testbed.Fault { return testbed.Hold(i.peerTraffic(s)) }},
		{name: "delaying traffic between members", needs: peers, fault: func(i *injector, s step) testbed.Fault {
			traffic, gate := i.peerTraffic(s)
			return testbed.Delay(traffic, delay(s), gate)
		}},
		{name: "leader transfer", needs: peers, fault: func(i *injector, s step) testbed.Fault { return i.Transfer(s.member) }},
		{name: "catching up by snapshot", needs: peers, fault: func(i *injector, s step) testbed.Fault { return i.CatchUpBySnapshot(s.member) }},

		{name: "a lagging member", needs: peers, routineGap: longGap, onFollower: true, fault: func(i *injector, s step) testbed.Fault { return i.Lag(s.member) }},
		{name: "compaction", needs: always, routineGap: shortGap, fault: func(i *injector, s step) testbed.Fault {
			// The store's own history must stay whole.
			_, seen := i.store.progress()
			return i.Compact(s.member, int64(seen))
		}},
		{name: "a slow consumer of the store", needs: always, routineGap: shortGap, fault: func(i *injector, s step) testbed.Fault {
			return i.store.slowConsumer(i.Members[s.member], s.lasts, rand.New(rand.NewPCG(uint64(s.lasts), 0)))
		}},
		{name: "slow consumers of an API server", needs: always, routineGap: shortGap, fault: func(i *injector, s step) testbed.Fault {
			return i.servers[s.server].readers.stall(i.servers[s.server].name)
		}},
	}
}

// storeTraffic is one direction between an API server and its store.
func (i *injector) storeTraffic(s step) (string, target.Gate) {
	server := i.APIServers[s.server]
	if s.amount < 0.5 {
		return "the traffic from " + server.Name + " to the store", server.ToStore
	}
	return "the traffic from the store to " + server.Name, server.FromStore
}

// peerTraffic is one direction between the member and another.
func (i *injector) peerTraffic(s step) (string, target.RelayGate) {
	from, to := s.member, (s.member+1+s.peer%(len(i.Members)-1))%len(i.Members)
	if s.server%2 == 0 {
		from, to = to, from
	}
	return "the traffic from " + i.Members[from].Name + " to " + i.Members[to].Name, i.Members[from].To[to]
}
