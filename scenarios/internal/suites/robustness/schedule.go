package robustness

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// Faults come in bursts, in which they overlap, with a calm between two bursts.
	mostInBurst           = 4
	longestGap, calm      = 800 * time.Millisecond, time.Second
	shortestFault         = 200 * time.Millisecond
	longestFault          = 3 * time.Second
	longestDelay          = 700 * time.Millisecond
	injectTimeout         = 10 * time.Second
	faultScheduleSequence = 0
)

// step is a fault at its time. Its parties are numbers, and roles are settled only when it is due.
type step struct {
	at, lasts time.Duration
	kind      int
	// member is shared by the steps of a burst more often than not, as faults of one machine come together.
	member, peer, server int
	// onLeader aims it at whichever member leads.
	onLeader bool
	// amount, from 0 to 1, says how much.
	amount float64
}

// kind makes a fault for a step.
type kind struct {
	name string
	// etcdOnly is set if kine, which has one member and only a part of etcd's API, cannot have it.
	etcdOnly bool
	weight   int
	fault    func(*injector, step) testbed.Fault
}

// The weights of the kinds: what is routine in a real cluster comes more often.
const rare, routine = 1, 3

// failoverKind is the first of the kinds.
const failoverKind = 0

func kinds() []kind {
	member := func(fault func(string, target.Process) testbed.Fault) func(*injector, step) testbed.Fault {
		return func(i *injector, s step) testbed.Fault { return fault(i.Members[s.member].Name, i.Members[s.member]) }
	}
	apiServer := func(fault func(string, target.Process) testbed.Fault) func(*injector, step) testbed.Fault {
		return func(i *injector, s step) testbed.Fault {
			return fault(i.APIServers[s.server].Name, i.APIServers[s.server])
		}
	}
	delay := func(s step) time.Duration {
		return time.Duration(s.amount * float64(longestDelay)).Round(time.Millisecond)
	}
	return []kind{
		{"failover", true, rare, func(i *injector, s step) testbed.Fault {
			fault := i.Failover(s.server, s.member)
			fault.Heal = func(context.Context) error { i.APIServers[s.server].MoveTo(s.peer); return nil }
			return fault
		}},
		{"killing a member", false, rare, member(testbed.Kill)},
		{"pausing a member", false, rare, member(testbed.Pause)},
		{"killing an API server", false, rare, apiServer(testbed.Kill)},
		{"pausing an API server", false, rare, apiServer(testbed.Pause)},
		{"holding an API server's traffic", false, rare, func(i *injector, s step) testbed.Fault { return testbed.Hold(i.storeTraffic(s)) }},
		{"cutting an API server's traffic", false, rare, func(i *injector, s step) testbed.Fault { return testbed.Cut(i.storeTraffic(s)) }},
		{"delaying an API server's traffic", false, rare, func(i *injector, s step) testbed.Fault {
			traffic, gate := i.storeTraffic(s)
			return testbed.Delay(traffic, delay(s), gate)
		}},
		{"compaction", false, routine, func(i *injector, s step) testbed.Fault {
			// The store's own history must stay whole.
			_, seen := i.store.progress()
			return i.Compact(s.member, int64(seen))
		}},
		{"a slow consumer", true, routine, func(i *injector, s step) testbed.Fault {
			return i.store.slowConsumer(i.Members[s.member], s.lasts/2, rand.New(rand.NewPCG(uint64(s.lasts), 0)))
		}},
		{"defragmentation", true, rare, func(i *injector, s step) testbed.Fault { return i.Defragment(s.member) }},
		{"partitioning a member", true, rare, func(i *injector, s step) testbed.Fault {
			return testbed.Cut("the peer traffic of "+i.Members[s.member].Name, i.PeerGates(s.member)...)
		}},
		{"holding a member's traffic", true, rare, func(i *injector, s step) testbed.Fault {
			return testbed.Hold("the peer traffic of "+i.Members[s.member].Name, i.PeerGates(s.member)...)
		}},
		{"holding traffic in one direction", true, rare, func(i *injector, s step) testbed.Fault { return testbed.Hold(i.peerTraffic(s)) }},
		{"delaying traffic in one direction", true, rare, func(i *injector, s step) testbed.Fault {
			traffic, gate := i.peerTraffic(s)
			return testbed.Delay(traffic, delay(s), gate)
		}},
		{"a lagging member", true, routine, func(i *injector, s step) testbed.Fault { return i.Lag(s.member) }},
		{"leader transfer", true, rare, func(i *injector, s step) testbed.Fault { return i.Transfer(s.member) }},
		{"catching up by snapshot", true, rare, func(i *injector, s step) testbed.Fault { return i.CatchUpBySnapshot(s.member) }},
	}
}

// draw makes the schedule of a seed, from the kinds with these numbers. Each entry comes once before any comes again.
func draw(seed int64, duration time.Duration, possible []int, members, servers int) (steps []step) {
	random := rand.New(rand.NewPCG(uint64(seed), faultScheduleSequence))
	within := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
	var deck []int
	for at := calm; at < duration; at += calm {
		victim, end := random.IntN(members), at
		for range 1 + random.IntN(mostInBurst) {
			if len(deck) == 0 {
				deck = random.Perm(len(possible))
			}
			s := step{
				at: at, lasts: shortestFault + within(longestFault-shortestFault), kind: possible[deck[0]],
				member: victim, peer: random.IntN(members), server: random.IntN(servers), onLeader: random.IntN(4) == 0, amount: random.Float64(),
			}
			if random.IntN(4) == 0 {
				s.member = random.IntN(members)
			}
			if at < duration {
				steps, deck = append(steps, s), deck[1:]
			}
			at, end = at+within(longestGap), max(end, at+s.lasts)
			// A member in trouble is when load balancers move their connections, and they may pick that very member.
			if s.at, s.kind, s.lasts = at, failoverKind, s.lasts/2; slices.Contains(possible, failoverKind) && random.IntN(3) == 0 && at < duration {
				steps, end = append(steps, s), max(end, at+s.lasts)
			}
		}
		at = end
	}
	return steps
}

func endOf(steps []step) (end time.Duration) {
	for _, s := range steps {
		end = max(end, s.at+s.lasts)
	}
	return end
}

// shrinkRuns bounds the runs of a shrink, each of which starts a control plane.
const shrinkRuns = 20

// shrink drops ever smaller stretches of the steps, and keeps each drop after which the run still fails.
func shrink(steps []step, fails func([]step) bool) {
	runs := 0
	for stretch := len(steps) / 2; stretch > 0; stretch /= 2 {
		for end := len(steps); end > 0 && runs < shrinkRuns; end -= stretch {
			fewer := slices.Delete(slices.Clone(steps), max(0, end-stretch), end)
			if len(fewer) == 0 {
				continue
			}
			// The first fault need not wait for those that are gone.
			for n, shift := 0, fewer[0].at-calm; n < len(fewer); n++ {
				fewer[n].at -= shift
			}
			if runs++; fails(fewer) {
				steps = fewer
			}
		}
	}
}

// injector runs a schedule, and keeps a timeline of what landed.
type injector struct {
	*testbed.Testbed
	store *storeWatch
	// stopped has the names of the servers that are killed or paused.
	stopped sync.Map

	mu       sync.Mutex
	timeline []wire.TimelineEntry
	landed   map[string]int
	// unhealed is why a fault could not be ended.
	unhealed error
}

// run returns once every fault has been healed.
func (i *injector) run(ctx context.Context, steps []step) {
	start := time.Now()
	var running sync.WaitGroup
	for _, s := range steps {
		if clock.Sleep(ctx, s.at-time.Since(start)) == nil {
			running.Go(func() { i.take(ctx, s) })
		}
	}
	running.Wait()
}

func (i *injector) take(ctx context.Context, s step) {
	if s.onLeader && len(i.Members) > 1 {
		s.member = max(0, i.Leader(ctx))
	}
	kind := kinds()[s.kind]
	fault := kind.fault(i, s)
	if fault.Process != "" {
		if _, stopped := i.stopped.LoadOrStore(fault.Process, true); stopped {
			return
		}
		defer i.stopped.Delete(fault.Process)
	}
	injecting, cancel := context.WithTimeout(ctx, injectTimeout)
	defer cancel()
	i.log(fault.Name)
	if err := fault.Inject(injecting); err != nil {
		i.log("it did not land that " + fault.Name)
		return
	}
	var unhealed error
	if fault.Heal != nil {
		_ = clock.Sleep(ctx, s.lasts) // it is healed all the same
		unhealed = fault.Heal(ctx)
		i.log("healed: " + fault.Name)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.landed[kind.name]++
	if unhealed != nil {
		i.unhealed = unhealed
	}
}

func (i *injector) log(text string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.timeline = append(i.timeline, wire.TimelineEntry{At: time.Now(), Kind: report.MomentFault, Text: text})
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
func (i *injector) peerTraffic(s step) (string, target.Gate) {
	from, to := s.member, (s.member+1+s.peer%(len(i.Members)-1))%len(i.Members)
	if s.server%2 == 0 {
		from, to = to, from
	}
	return "the traffic from " + i.Members[from].Name + " to " + i.Members[to].Name, i.Members[from].To[to]
}
