package robustness

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
)

const (
	// longestRound bounds the history that is kept and judged at once, and is the default duration.
	longestRound = 30 * time.Second
	apiServers   = 2
)

func random() suite.Scenario {
	return suite.Scenario{
		ID:        "robustness/random",
		Promise:   "Under random faults, writes and consistent reads are linearizable, every LIST and watch agrees with the store's history, and all caches converge.",
		Needs:     []suite.Capability{suite.Write, suite.Testbed},
		Cost:      suite.WholeMachine,
		Scope:     suite.OwnServers,
		OptIn:     true,
		Exercises: []report.Setting{"seed", "duration"},
		Run: func(t *suite.T) {
			seed, duration := t.Seed(), cmp.Or(t.Target.Random.Duration, longestRound)
			t.Notef("the seed is %d", seed)
			bed := testbed.Start(t, apiServers)
			total := tally{landed: map[string]int{}}
			for n, next := range roundsOf(seed, duration) {
				r := runRound(t, bed, next.seed, next.duration, draw(next.seed, next.duration, bed.Testbed))
				if total.add(r); len(r.found) == 0 {
					continue
				}
				total.note(t, bed)
				if duration > longestRound {
					t.Notef("the failure came in round %d, which --seed %d --duration %s runs alone", n+1, next.seed, next.duration)
				}
				// What was found stands, whatever befalls a further run.
				t.Finally(r.fail)
				if t.Target.Random.Shrink {
					bed.Close()
					r.shrink()
				}
				return
			}
			total.note(t, bed)
			total.expectEnough(t, duration)
		},
	}
}

type roundPlan struct {
	seed     int64
	duration time.Duration
}

// roundsOf cuts a run into equal rounds. The first has the run's seed, so that any round can be run alone.
// The seeds take turns at being a multiple of longFaultEvery, so that no long run is without a long fault.
func roundsOf(seed int64, duration time.Duration) (rounds []roundPlan) {
	count, seeds := (duration+longestRound-1)/longestRound, rand.New(rand.NewPCG(uint64(seed), 0))
	for range count {
		rounds = append(rounds, roundPlan{seed, (duration / count).Round(time.Millisecond)})
		seed = (seed+1)%longFaultEvery + longFaultEvery*(1+seeds.Int64N(1<<29))
	}
	return rounds
}

// shrink makes this the round with the fewest faults that fails in the same way.
func (r *round) shrink() {
	shrink(r.steps, func(fewer []step) bool {
		bed := testbed.Start(r.t, apiServers)
		defer bed.Close()
		again := runRound(r.t, bed, r.seed, min(r.duration, endOf(fewer)+calm), fewer)
		if len(again.found) == 0 || again.found[0].Violation != r.found[0].Violation {
			return false
		}
		*r = *again
		return true
	})
	r.t.Notef("with faults dropped for as long as it still failed, %d are left", len(r.steps))
}
