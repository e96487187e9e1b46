package consistentwatch

import (
	"errors"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// progressLimit covers two of etcd's ticks at kubeadm's 5 s and its tenth of jitter, as it skips the first
	// after a write, and the 2 s that a bookmark may take.
	progressLimit = 15 * time.Second
	askEvery      = time.Second
)

func bookmarkProgress() suite.Scenario {
	return suite.Scenario{
		ID:             "consistent-watch/bookmark-progress",
		Promise:        "A quiet type's bookmarks follow the store's revision.",
		Needs:          []suite.Capability{suite.Write},
		Cost:           suite.Waits,
		IgnoresSubject: true,
		Run: func(t *suite.T) {
			// This is a promise of the cluster's store, so the user's own type does not stand in.
			objects := t.ObjectsOf(t.OwnType(), 1)
			view, noise := objects.Namespaced(), t.NoiseFor(objects)
			if !noise.SharesStoreWith(view) {
				t.Skipf("custom resources and ConfigMaps do not count the same revisions, so nothing can move a quiet type's store on")
			}
			start := view.List(wire.Query{RV: wire.AnyRV})
			// Twice, as any client's consistent read of a new type moves its cache on once.
			noise.Twice(func(newest history.RV) {
				asked := time.Now()
				seen, reached := awaitBookmark(t, view, start, newest, progressLimit, func() {})
				if reached {
					t.Notef("a bookmark passed a write to another type after %s", trial.Round(time.Since(asked)))
					return
				}
				// A watch gets no bookmark for a write that it was replayed, so each write comes while one is open.
				if _, sent := awaitBookmark(t, view, start, newest, trial.WaitTimeout, func() { objects.Create() }); !sent {
					t.Failf(seen, violation.NoBookmarks, "no bookmark came in %s, nor after a write to the type itself", progressLimit)
				}
				t.Failf(seen, violation.BookmarksStalled, "in %s, no bookmark reached the store's revision %s", progressLimit, newest)
			})
		},
	}
}

// awaitBookmark opens a short watch each second, as one watch gets a bookmark only each minute and near its end.
func awaitBookmark(t *suite.T, view trial.View, start history.Snapshot, goal history.RV, limit time.Duration, afterEach func()) (seen trial.Exchange, reached bool) {
	var watches []*trial.Watch
	var opened time.Time
	reached = t.Wait(limit, func() bool {
		if time.Since(opened) >= askEvery {
			opened = time.Now()
			watches = append(watches, view.WatchFrom(start, wire.Query{Bookmarks: true, Timeout: bookmarkTimeout}, wire.UntilClosed))
			afterEach()
		}
		return slices.ContainsFunc(watches, func(w *trial.Watch) bool {
			r := w.Recording()
			if r.Err != nil && !errors.Is(r.Err, wire.ErrClosed) {
				w.ExpectNoError()
			}
			return slices.ContainsFunc(r.Events, func(e history.Event) bool { return e.Type == history.Bookmark && e.RV >= goal })
		})
	})
	seen = watches[0].Seen()
	for _, watch := range watches[1:] {
		seen.Events = append(seen.Events, watch.Recording().Events...)
	}
	return seen, reached
}
