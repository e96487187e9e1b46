// Package load tests that the store and the watch cache keep up with heavy writes.
package load

import (
	"slices"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		largeBursts(),
	}
}

const (
	bursts, burstWriters, burstListers = 8, 4, 3
	objectsPerWriter                   = 8
	// burstObjectSize froze kine 0.14.6, where a tenth of it did not.
	burstObjectSize = 200 << 10
	// frozenAfter is over twice the 5 s between a store's periodic progress.
	frozenAfter = 3 * trial.WaitTimeout
)

func largeBursts() suite.Scenario {
	return suite.Scenario{
		ID:          "load/burst",
		Promise:     "After bursts of large objects from several writers, beside consistent LISTs, every event arrives and the cache has caught up.",
		Needs:       []suite.Capability{suite.Write, suite.Disposable},
		Cost:        suite.Load,
		DefaultWith: []report.Setting{"kine"},
		Run: func(t *suite.T) {
			// The 50 MB stay out of the namespaces that other scenarios read whole.
			apart := trial.Location{Client: t.Client, Namespace: t.Namespace(suite.Namespaces + 1)}
			objects := t.ObjectsIn(suite.ConfigMaps(), t.Client, []trial.Location{apart})
			watch := objects.Namespaced().Ours().ListThenWatch()
			// A LIST here asks as much of the cache as any, and has nothing to send.
			empty := objects.In(t.Namespace(suite.EmptyNamespace))
			for burst := 1; burst <= bursts; burst++ {
				writeBurst(t, objects, empty)
				expectCacheAt(t, empty, objects.Create().RV, burst)
				watch.AwaitDelivery(frozenAfter)
				watch.ExpectExact()
			}
		},
	}
}

// writeBurst has the API server ask the store for progress all the while, as a consistent LIST makes it do.
func writeBurst(t *suite.T, objects *trial.Objects, listed trial.View) {
	var finished atomic.Int32
	write := func() {
		defer finished.Add(1)
		for range objectsPerWriter {
			objects.CreateLarge(burstObjectSize)
		}
	}
	list := func() {
		for finished.Load() < burstWriters {
			listed.TryList(wire.Query{}, trial.ListTimeout)
		}
	}
	t.Concurrently(slices.Concat(slices.Repeat([]func(){write}, burstWriters), slices.Repeat([]func(){list}, burstListers))...)
}

// expectCacheAt waits for as long as the cache keeps moving, so that a slow store is not taken for a stuck one.
func expectCacheAt(t *suite.T, view trial.View, written history.RV, burst int) {
	cached := wire.Query{RV: wire.AnyRV}
	for at := view.List(cached).RV; at < written; {
		stood := at
		if !t.Wait(frozenAfter, func() bool { at = view.List(cached).RV; return at > stood }) {
			t.Failf(view.TryList(cached, trial.WaitTimeout).Seen, violation.CacheFrozen,
				"after burst %d, the cache has stood at %s for %s, though a write was stored at %s", burst, at, frozenAfter, written)
		}
	}
}
