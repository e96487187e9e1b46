package suite

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// tickWindow is just under the usual 5 s between etcd's periodic progress notifications.
	tickWindow = 4500 * time.Millisecond
	// reactionTime is given to the user's controllers, to finish with the objects that a scenario has just made.
	reactionTime = time.Second
)

// Noise moves the store's revision on without a write to the watched type, whose cache then lags.
type Noise struct {
	t      *T
	object *trial.Object
}

// NoiseFor writes to another type than the watched one.
func (t *T) NoiseFor(watched *trial.Objects) Noise {
	kind := ConfigMaps()
	if watched.Resource == kind.Resource {
		kind.Resource.Resource, kind.Kind = "serviceaccounts", "ServiceAccount"
		kind.Sample = &unstructured.Unstructured{Object: map[string]any{}}
	}
	return Noise{t, t.ObjectsOf(kind, 1).Create()}
}

// Write makes one write, and returns its resourceVersion.
func (n Noise) Write() history.RV {
	rv := n.object.Update().RV
	n.t.Logf(report.MomentWrite, "a write to another type, stored at %s", rv)
	return rv
}

// SharesStoreWith tells whether the type's resourceVersions count the same revisions as the noise's.
func (n Noise) SharesStoreWith(view trial.View) bool {
	between := func() bool {
		before, listed := n.object.Update().RV, view.List(wire.Query{}).RV
		return before <= listed && listed <= n.object.Update().RV
	}
	// Another store's count may lie in between once, by chance.
	first := between()
	return first && between()
}

// Twice runs a probe twice, each time just after a write to another type. A server whose cache catches up only on
// etcd's periodic progress may be lucky once. The second probe then starts just after that tick, and the server
// gives up before the next.
func (n Noise) Twice(probe func(newest history.RV)) {
	for range 2 {
		probe(n.Write())
	}
}

// WhileQuiet is Twice with the proof that luck had no part in a pass: nothing wrote to the type, and the
// probes were too close together for two ticks.
func (n Noise) WhileQuiet(watched *trial.Objects, probe func(newest history.RV)) {
	t := n.t
	expectUndisturbed := func() {}
	if watched.Shared {
		expectUndisturbed = t.awaitQuiet(watched)
	}
	start := time.Now()
	n.Twice(probe)
	if took := time.Since(start); took > tickWindow {
		t.Retryf("two probes took %s, so etcd's periodic progress may have helped both", trial.Round(took))
	}
	expectUndisturbed()
}

// awaitQuiet waits for a type that others may write to fall quiet, and returns a check that it has stayed so.
func (t *T) awaitQuiet(watched *trial.Objects) (expectUndisturbed func()) {
	from := history.Snapshot{RV: watched.Create().RV}
	watch := watched.AllNamespaces().WithOthers().WatchFrom(from, wire.Query{Encoding: wire.Metadata}, wire.Resume)
	writes := func(except history.Key) int {
		seen := watch.Recording()
		return seen.Others + len(slices.DeleteFunc(slices.Clone(seen.Events), func(e history.Event) bool { return e.Key == except }))
	}
	before, since := 0, time.Now()
	t.Wait(trial.WaitTimeout, func() bool {
		if now := writes(history.Key{}); now != before {
			before, since = now, time.Now()
		}
		return time.Since(since) >= reactionTime
	})
	return func() {
		defer watch.Stop()
		end := watched.Create()
		watch.ExpectExact()
		if writes(end.Key) > before {
			t.Retryf("something else wrote to %s, which hides what this scenario looks for", watched.Resource.GroupResource())
		}
	}
}
