package sweep

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// A healthy API server asks for progress every 100 ms. Periodic progress comes every 5 s at best on most clusters.
	quick, slow = 400 * time.Millisecond, 1200 * time.Millisecond
	// stagger spreads the types over time, so that one periodic progress cannot make them all look quick.
	stagger = 100 * time.Millisecond
	// shortestRound is how often a store that stands still is looked at.
	shortestRound = 250 * time.Millisecond
	// window is too short for several rounds of periodic progress.
	window = 3 * time.Second
	// An idle API server writes its own lease every 10 s. stillLimit covers two such writes, and lagLimit six.
	stillLimit, lagLimit = 22 * time.Second, 62 * time.Second
)

// sample is a read that had to wait for a cache that was behind.
type sample struct {
	trial.ListResult
	round int
	// wait is how much longer it took than a read that waits for nothing.
	wait time.Duration
	// bypassed is set if the cache was still behind after a consistent LIST. Behind a load balancer, that may be another cache.
	bypassed bool
}

// ProgressID is the scenario on which a forecast rests.
const ProgressID report.ScenarioID = "sweep/progress"

func progress() suite.Scenario {
	return suite.Scenario{
		ID:         ProgressID,
		Promise:    "A quiet type's watch cache catches up with the store as soon as a read needs it to.",
		Needs:      []suite.Capability{suite.Live, suite.ConsistentCache},
		Scope:      suite.Cluster,
		Reach:      suite.EachServer,
		Background: true,
		Exercises:  []report.Setting{suite.ForecastSetting},
		Run:        probeProgress,
	}
}

// ProbeProgress is for a diagnosis on a live cluster. It probes only if the scenario has not come to a finding.
func ProbeProgress(ctx context.Context, env suite.Env) diagnosis.Progress {
	if env.Target.Live != nil && env.Known.Progress() == "" {
		env.Known.ProgressProbed.Do(func() { env.Probe(ctx, probeProgress) })
	}
	return env.Known.Progress()
}

func probeProgress(t *suite.T) { measureLag(t, t.QuietCollections(len(suite.QuietTypes()))) }

// measureLag finds out by reading how the caches of these types follow the store, records that, and fails if they lag.
// It needs something to be written elsewhere meanwhile.
func measureLag(t *suite.T, quiet []wire.Collection) {
	var samples []sample
	var firstRV, lastRV history.RV
	var firstRead time.Time
	for round, start := 0, time.Now(); time.Since(start) < lagLimit; round++ {
		if t.Known.Restored.Load() {
			t.Skipf("etcd was restored under the running API server, so its caches do not follow the store; fix that first")
		}
		began := time.Now()
		taken, revisions := make([]*sample, len(quiet)), make([]history.RV, len(quiet))
		turns := &turns{before: lastRV}
		probes := []func(){func() { t.Sleep(shortestRound) }}
		for i, collection := range quiet {
			probes = append(probes, func() {
				if turns.await(t.T, i) {
					taken[i], revisions[i] = takeSample(t.T, collection, turns)
				}
			})
		}
		t.Concurrently(probes...)
		for _, s := range taken {
			if s != nil {
				s.round = round
				samples = append(samples, *s)
			}
		}
		if lastRV = slices.Max(revisions); round == 0 {
			firstRV, firstRead = lastRV, time.Now()
		}
		finding, proof := weigh(samples)
		if len(samples) == 0 && lastRV > firstRV && apiserver.WatchCacheOff(t.Context(), t.Client) {
			t.Known.RecordProgress(t.Client, diagnosis.Prompt)
			t.Notef("the API server has no watch cache, so none can lag")
			return
		}
		if finding != "" {
			t.Known.RecordProgress(t.Client, finding)
			conclude(t.T, finding, proof)
			return
		}
		// Only the time between two readings counts, however long a round takes.
		if lastRV == firstRV && began.Sub(firstRead) > stillLimit {
			t.Skipf("could not tell whether the store reports progress, as nothing was written to it in %s; --write can", stillLimit)
		}
	}
	t.Skipf("could not tell whether the store reports progress from %d reads of %d types in %s; permission to list more types, or --write, would help",
		len(samples), len(quiet), lagLimit)
}

// turns keeps the consistent LISTs of a round apart: a stall of the store then slows down one of them, and the others
// are quick, while periodic progress ends the wait of one, and leaves the others nothing to wait for.
type turns struct {
	sync.Mutex
	// before is the store's revision in the last round, until the first type has had its turn.
	before history.RV
	// still is set if that type found its cache and the store both there.
	still bool
}

// await tells whether the type with that number is worth reading. While nothing is written, only the first is.
func (r *turns) await(t *trial.T, number int) bool {
	if number == 0 {
		return true
	}
	t.Sleep(stagger)
	r.Lock()
	still := r.still
	r.Unlock()
	if !still {
		t.Sleep(time.Duration(number-1) * stagger)
	}
	return !still
}

// takeSample gives none if the cache was not behind, or a request was held up. It also gives the store's revision.
func takeSample(t *trial.T, collection wire.Collection, turn *turns) (*sample, history.RV) {
	turn.Lock()
	endTurn := sync.OnceFunc(turn.Unlock)
	defer endTurn()
	before := turn.before
	turn.before = 0
	held := false
	list := func(q wire.Query) trial.ListResult {
		// A LIST from the cache ignores its limit.
		q.Labels, q.Encoding = absentLabel, wire.MetadataList
		answer := t.TryList(collection, q, trial.ListTimeout, collection.List)
		if status, ok := errors.AsType[*wire.Status](answer.Err); !ok || !status.TooLarge() {
			t.ExpectSuccess(answer.Seen, answer.Err, answer.Answered)
		}
		held = held || answer.Delayed
		return answer
	}
	cached, consistent := list(wire.Query{RV: wire.AnyRV}), list(wire.Query{})
	if consistent.Err == nil && cached.RV >= consistent.RV {
		turn.still = consistent.RV == before
		return nil, consistent.RV
	}
	wait := func(a trial.ListResult) time.Duration {
		return a.Answered.Sub(a.Sent) - cached.Answered.Sub(cached.Sent)
	}
	s := sample{ListResult: consistent}
	// A consistent LIST that has waited in vain also leaves the cache behind.
	if s.bypassed = consistent.Err == nil && wait(consistent) < slow && list(wire.Query{RV: wire.AnyRV}).RV < consistent.RV; s.bypassed {
		endTurn()
		s.ListResult = list(wire.Query{RV: consistent.RV.String(), NotOlderThan: true})
	}
	if s.wait = wait(s.ListResult); held {
		return nil, consistent.RV
	}
	return &s, consistent.RV
}

// weigh gives a verdict, if the samples bear one out, with those that it rests on.
func weigh(samples []sample) (diagnosis.Progress, []sample) {
	those := func(keep func(sample) bool) []sample {
		return slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !keep(s) })
	}
	if unasked := those(func(s sample) bool { return s.wait >= slow && s.bypassed }); len(unasked) >= 2 {
		return diagnosis.Unasked, unasked
	}
	prompt, late := those(func(s sample) bool { return s.wait < quick }), those(func(s sample) bool { return s.wait >= quick })
	rounds := func(of []sample) int {
		return len(slices.CompactFunc(of, func(a, b sample) bool { return a.round == b.round }))
	}
	waited := those(func(s sample) bool { return s.wait >= slow && !s.bypassed })
	// On an idle cluster, each write may come shortly before the periodic progress. That ends the wait of one read and
	// leaves the others none, where load would slow them all.
	suspect := those(func(s sample) bool {
		alone := len(those(func(other sample) bool { return other.round == s.round })) == 1
		return !s.bypassed && (s.wait >= slow || s.wait >= quick && alone)
	})
	if (rounds(waited) >= 2 || rounds(suspect) >= 3) && len(prompt) < len(late) {
		return diagnosis.Unanswered, late
	}
	// What follows a wait closely may only be the same periodic progress reaching other types.
	prompt = slices.DeleteFunc(prompt, func(s sample) bool {
		return slices.ContainsFunc(late, func(other sample) bool { return s.Answered.Sub(other.Answered).Abs() < window })
	})
	switch inARow := inOneWindow(prompt); {
	case inARow >= 4 && !slices.ContainsFunc(samples, func(s sample) bool { return s.bypassed }):
		return diagnosis.Answered, prompt
	case inARow >= 6:
		return diagnosis.Prompt, prompt
	}
	return "", nil
}

// inOneWindow is the most samples within a window of which no two were under way at once, so that each needed progress of its own.
func inOneWindow(samples []sample) (most int) {
	var apart []sample
	for _, s := range slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return a.Answered.Compare(b.Answered) }) {
		if len(apart) == 0 || s.Sent.After(apart[len(apart)-1].Answered) {
			apart = slices.DeleteFunc(append(apart, s), func(old sample) bool { return s.Answered.Sub(old.Answered) > window })
			most = max(most, len(apart))
		}
	}
	return most
}

func conclude(t *trial.T, progress diagnosis.Progress, proof []sample) {
	longest := slices.MaxFunc(proof, func(a, b sample) int { return int(a.wait - b.wait) })
	took := trial.Round(longest.Answered.Sub(longest.Sent))
	if progress == diagnosis.Answered || progress == diagnosis.Prompt {
		t.Notef("a quiet type that was behind the store caught up on demand %d times, within %s", len(proof), took)
		return
	}
	what, ending := "a consistent LIST of a quiet type", ""
	if progress == diagnosis.Unasked {
		what = "a LIST of a quiet type at a resourceVersion that the server had just issued"
	}
	if longest.Seen.Status != http.StatusOK {
		ending = ` and ended in "too large resource version"`
	}
	t.Failf(longest.Seen, violation.SlowList, "%s waited %s for the watch cache%s; %d such LISTs waited", what, took, ending, len(proof))
}
