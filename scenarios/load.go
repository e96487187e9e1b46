package scenarios

import (
	"slices"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	bursts, burstWriters, burstListers = 8, 4, 3
	objectsPerWriter                   = 8
	// burstObjectSize froze kine 0.14.6, where a tenth of it did not.
	burstObjectSize = 200 << 10
	// frozenAfter is over twice the 5 s between a store's periodic progress.
	frozenAfter = 3 * trial.Patience
)

func loadBurst() Scenario {
	return Scenario{
		ID:          "load/burst",
		Promise:     "After bursts of large objects from several writers, beside consistent LISTs, every event arrives and the cache has caught up.",
		Disruptive:  true,
		needs:       []need{needDisposableCluster("this load could freeze a live cluster")},
		defaultWith: "kine",
		run: func(s *stage) {
			// The 50 MB stay out of the namespaces that other scenarios read whole.
			apart := trial.Place{Client: s.session.client, Namespace: s.namespace(placeCount + 1)}
			objects := s.objectsIn(configMaps(), s.session.client, []trial.Place{apart})
			watch := objects.Here().Ours().ListThenWatch()
			// A LIST here asks as much of the cache as any, and has nothing to send.
			empty := objects.In(s.namespace(emptyNamespace))
			for burst := 1; burst <= bursts; burst++ {
				s.writeBurst(objects, empty)
				s.expectCacheAt(empty, objects.Create().RV, burst)
				watch.Settle(frozenAfter)
				watch.ExpectExact()
			}
		},
	}
}

// writeBurst has the API server ask the store for progress all the while, as a consistent LIST makes it do.
func (s *stage) writeBurst(objects *trial.Objects, listed trial.View) {
	var finished atomic.Int32
	write := func() {
		defer finished.Add(1)
		for range objectsPerWriter {
			objects.CreateLarge(burstObjectSize)
		}
	}
	list := func() {
		for finished.Load() < burstWriters {
			listed.Ask(wire.Query{}, trial.ListLimit)
		}
	}
	s.Together(slices.Concat(slices.Repeat([]func(){write}, burstWriters), slices.Repeat([]func(){list}, burstListers))...)
}

// expectCacheAt waits for as long as the cache keeps moving, so that a slow store is not taken for a stuck one.
func (s *stage) expectCacheAt(view trial.View, written history.RV, burst int) {
	cached := wire.Query{RV: wire.AnyRV}
	for at := view.List(cached).RV; at < written; {
		stood := at
		if !s.Wait(frozenAfter, func() bool { at = view.List(cached).RV; return at > stood }) {
			s.Failf(view.Ask(cached, trial.Patience).Seen, violation.CacheFrozen,
				"after burst %d, the cache has stood at %s for %s, though a write was stored at %s", burst, at, frozenAfter, written)
		}
	}
}
