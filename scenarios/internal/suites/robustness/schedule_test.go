package robustness

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

func kindsOf(steps []step) (found []int) {
	for _, s := range steps {
		found = append(found, s.kind)
	}
	return found
}

func TestASeedFixesTheScheduleAndALongOneHasEveryKindThatTheTestbedAllows(t *testing.T) {
	g := NewWithT(t)
	full := &target.Testbed{Members: make([]target.Member, 3), APIServers: make([]target.APIServer, 2), Proxies: make([]target.Server, 2)}
	node := &target.Testbed{Members: make([]target.Member, 1), APIServers: make([]target.APIServer, 1), OneNode: true}
	names := func(steps []step) (found []string) {
		for _, kind := range slices.Compact(slices.Sorted(slices.Values(kindsOf(steps)))) {
			found = append(found, kinds()[kind].name)
		}
		return found
	}
	for seed := range int64(50) {
		steps := draw(seed, 2*time.Minute, full)
		g.Expect(draw(seed, 2*time.Minute, full)).To(Equal(steps))
		g.Expect(draw(seed+1, 2*time.Minute, full)).NotTo(Equal(steps))
		var run []step
		for _, round := range roundsOf(seed, 2*time.Minute) {
			run = append(run, draw(round.seed, round.duration, full)...)
		}
		g.Expect(names(run)).To(HaveLen(len(kinds())))
		g.Expect(steps[len(steps)-1].at).To(BeNumerically("<", 2*time.Minute))
		g.Expect(names(draw(seed, time.Minute, node))).To(And(
			ContainElements("killing a member", "cutting an API server's traffic", "defragmentation"),
			Not(ContainElement(BeElementOf("failover", "delaying an API server's traffic", "killing a proxy"))),
		))
	}
}

func TestEveryTwoMinutesHaveAFaultThatOutlastsEtcdsTimeoutsUndisturbed(t *testing.T) {
	g := NewWithT(t)
	const requestTimeout = 7 * time.Second
	bed := &target.Testbed{Members: make([]target.Member, 3), APIServers: make([]target.APIServer, 2)}
	for seed := range int64(50) {
		long := 0
		for _, round := range roundsOf(seed, 2*time.Minute) {
			// The end of another fault would open the same gates.
			failures := slices.DeleteFunc(draw(round.seed, round.duration, bed), func(s step) bool { return kinds()[s.kind].routineGap > 0 })
			if first := failures[0]; first.lasts > 2*requestTimeout {
				long++
				g.Expect(failures[1].at).To(BeNumerically(">=", first.at+first.lasts+calm))
			}
		}
		g.Expect(long).To(Equal(1), "seed %d", seed)
	}
}

func TestAnyRoundCanBeRunAlone(t *testing.T) {
	g := NewWithT(t)
	rounds := roundsOf(7, 100*time.Second)
	g.Expect(rounds).To(And(HaveLen(4), HaveEach(Satisfy(func(r roundPlan) bool { return r.duration == 25*time.Second }))))
	g.Expect(rounds[0].seed).To(BeEquivalentTo(7))
	g.Expect(rounds[2].seed).NotTo(BeElementOf(rounds[0].seed, rounds[1].seed))
	g.Expect(roundsOf(rounds[2].seed, rounds[2].duration)).To(Equal(rounds[2:3]))
}

func TestShrinkKeepsTheFaultsThatAreNeeded(t *testing.T) {
	g := NewWithT(t)
	var steps, smallest []step
	for n := range 16 {
		steps = append(steps, step{at: time.Duration(n+1) * time.Second, kind: n})
	}
	shrink(steps, func(fewer []step) bool {
		if fails := slices.Contains(kindsOf(fewer), 5) && slices.Contains(kindsOf(fewer), 11); !fails {
			return false
		}
		smallest = fewer
		return true
	})
	g.Expect(smallest).To(Equal([]step{{at: calm, kind: 5}, {at: calm + 6*time.Second, kind: 11}}))
}
