package suite

import (
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Burst is enough writes for every writer to take an object through its life.
const Burst = 20

// ExpectBareWatch needs quiet, not load: with WatchList on, the server first waits for its cache to reach the
// store's revision, and any write to the type would bring it there.
func (t *T) ExpectBareWatch(objects *trial.Objects, view trial.View) {
	objects.Seed()
	var watch *trial.Watch
	t.NoiseFor(objects).WhileQuiet(objects, func(history.RV) {
		watch = view.Watch(wire.Query{}).ExpectState()
	})
	objects.ExpectLive(watch)
}

// ExpectPlainWatch demands the current state and later events of a watch at resourceVersion 0.
func ExpectPlainWatch(objects *trial.Objects) {
	objects.Seed()
	objects.ExpectLive(objects.Namespaced().Watch(wire.Query{RV: wire.AnyRV}).ExpectState())
}

// ExpectExactUnderChurn has writes land before the LIST, between it and the watch, and after.
func ExpectExactUnderChurn(objects *trial.Objects, view trial.View, load trial.Load) {
	objects.Seed()
	churn := objects.Churn(load)
	churn.Await(Burst)
	list := view.List(wire.Query{})
	churn.Await(Burst)
	watch := view.WatchFrom(list, wire.Query{}, wire.Resume)
	churn.Await(3 * Burst)
	churn.Stop()
	watch.ExpectExact()
}
