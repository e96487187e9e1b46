package consistentwatch

import (
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func mostRecent() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/most-recent",
		Promise: "A watch with no resourceVersion on a quiet type starts promptly and reaches the current state.",
		Needs:   []suite.Capability{suite.Write},
		Cost:    suite.Waits,
		Run: func(t *suite.T) {
			objects := t.QuietObjects()
			t.ExpectBareWatch(objects, objects.Namespaced())
		},
	}
}

func withBookmarks() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/with-bookmarks",
		Promise: "A watch with bookmarks, its resourceVersion unset or 0, reaches the current state and delivers events, with no ERROR.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			objects.Seed()
			var unset *trial.Watch
			t.NoiseFor(objects).Twice(func(history.RV) {
				unset = objects.Namespaced().Watch(wire.Query{Bookmarks: true}).ExpectState()
			})
			zero := objects.Namespaced().Watch(wire.Query{Bookmarks: true, RV: wire.AnyRV}).ExpectState()
			objects.ExpectLive(unset, zero)
		},
	}
}

func anyVersion() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/any-version",
		Promise: "A plain watch at resourceVersion 0 reaches the current state and delivers events.",
		Needs:   []suite.Capability{suite.Write},
		Run:     func(t *suite.T) { suite.ExpectPlainWatch(t.Objects()) },
	}
}

func prompt() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/prompt",
		Promise: "An idle watch from a LIST's resourceVersion gets its headers at once, one small event arrives at once, and timeoutSeconds ends it.",
		Needs:   []suite.Capability{suite.Write},
		Cost:    suite.Waits,
		Run: func(t *suite.T) {
			objects := t.Objects()
			view := objects.Namespaced().Ours()
			list := view.List(wire.Query{})
			watch := view.WatchFrom(list, wire.Query{}, wire.Resume)
			watch.ExpectHeaders()
			objects.Create()
			watch.ExpectPromptly("one small event", func(r wire.Recording) bool { return len(r.Events) > 0 })
			watch.ExpectExact()

			const timeout = time.Second
			view.WatchFrom(list, wire.Query{Timeout: timeout}, wire.UntilClosed).ExpectTimeout(timeout, trial.PromptTimeout)
		},
	}
}
