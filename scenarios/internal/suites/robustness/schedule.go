package robustness

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

const (
	// Faults come in bursts, in which they overlap, with a calm between two bursts.
	mostInBurst      = 4
	longestGap, calm = 800 * time.Millisecond, time.Second
	shortestFault    = 200 * time.Millisecond
	longestFault     = 3 * time.Second
	// longFault outlasts two of etcd's request timeouts, as a read may wait for the one before it to time out.
	longFault = 16 * time.Second
	// A round whose seed is a multiple of this begins with a long fault. It leaves too few bursts for every round to do so.
	longFaultEvery = 4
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

// draw makes the schedule of a seed, from the kinds that the testbed can have.
func draw(seed int64, duration time.Duration, bed *target.Testbed) []step {
	d := drawing{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), bed: bed}
	var failures []int
	firstBurst := calm
	for n, kind := range kinds() {
		switch {
		case !kind.needs(bed):
		case kind.routineGap > 0:
			d.routine(n, duration)
		case !kind.long:
			failures = append(failures, n)
		case seed%longFaultEvery == 0 && firstBurst+longFault < duration:
			s := d.step(n, firstBurst)
			s.lasts = longFault
			// Healing it would also end a fault that had just begun at the same gates.
			d.steps, firstBurst = append(d.steps, s), firstBurst+longFault+calm
		}
	}
	d.bursts(failures, firstBurst, duration)
	slices.SortStableFunc(d.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return slices.DeleteFunc(d.steps, func(s step) bool { return s.at >= duration })
}

// drawing is a schedule in the making.
type drawing struct {
	*rand.Rand
	bed   *target.Testbed
	steps []step
}

func (d *drawing) within(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(limit)))
}

func (d *drawing) step(kind int, at time.Duration) step {
	members := len(d.bed.Members)
	return step{
		at: at, lasts: shortestFault + d.within(longestFault-shortestFault), kind: kind,
		member: d.IntN(members), peer: d.IntN(members), server: d.IntN(len(d.bed.APIServers)), onLeader: d.IntN(4) == 0, amount: d.Float64(),
	}
}

func (d *drawing) routine(kind int, duration time.Duration) {
	gap := kinds()[kind].routineGap
	for at := calm + d.within(gap); at < duration; at += d.within(gap) {
		s := d.step(kind, at)
		d.steps, at = append(d.steps, s), at+s.lasts
	}
}

// bursts deals the kinds from a shuffled deck, so that each comes once before any comes again.
func (d *drawing) bursts(kinds []int, from, duration time.Duration) {
	var deck []int
	for at := from; at < duration; at += calm {
		victim, end := d.IntN(len(d.bed.Members)), at
		for range 1 + d.IntN(mostInBurst) {
			if len(deck) == 0 {
				deck = d.Perm(len(kinds))
			}
			s := d.step(kinds[deck[0]], at)
			if d.IntN(4) > 0 {
				s.member = victim
			}
			d.steps, deck = append(d.steps, s), deck[1:]
			at, end = at+d.within(longestGap), max(end, at+s.lasts)
			// A member in trouble is when load balancers move their connections, and they may pick that very member.
			if s.at, s.kind, s.lasts = at, failoverKind, s.lasts/2; slices.Contains(kinds, failoverKind) && d.IntN(3) == 0 {
				d.steps, end = append(d.steps, s), max(end, at+s.lasts)
			}
		}
		at = end
	}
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
