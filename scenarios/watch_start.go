package scenarios

import (
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func mostRecent() Scenario {
	return Scenario{
		ID:      "consistent-watch/most-recent",
		Promise: "A watch with no resourceVersion on a quiet type starts promptly and reaches the current state.",
		waits:   true,
		run: func(s *stage) {
			objects := s.quietObjects()
			s.expectBareWatch(objects, objects.Here())
		},
	}
}

// expectBareWatch needs quiet, not load: with WatchList on, the server first waits for its cache to reach the
// store's revision, and any write to the type would bring it there.
func (s *stage) expectBareWatch(objects *trial.Objects, view trial.View) {
	objects.Seed()
	var watch *trial.Watch
	s.noiseFor(objects).whileQuiet(objects, func(history.RV) {
		watch = view.Watch(wire.Query{}).ExpectState()
	})
	objects.ExpectLive(watch)
}

func withBookmarks() Scenario {
	return Scenario{
		ID:      "consistent-watch/with-bookmarks",
		Promise: "A watch with bookmarks, its resourceVersion unset or 0, reaches the current state and delivers events, with no ERROR.",
		run: func(s *stage) {
			objects := s.objects()
			objects.Seed()
			var unset *trial.Watch
			s.noiseFor(objects).afterNoise(func(history.RV) {
				unset = objects.Here().Watch(wire.Query{Bookmarks: true}).ExpectState()
			})
			zero := objects.Here().Watch(wire.Query{Bookmarks: true, RV: wire.AnyRV}).ExpectState()
			objects.ExpectLive(unset, zero)
		},
	}
}

func anyVersion() Scenario {
	return Scenario{
		ID:      "consistent-watch/any-version",
		Promise: "A plain watch at resourceVersion 0 reaches the current state and delivers events.",
		run:     func(s *stage) { expectPlainWatch(s.objects()) },
	}
}

func expectPlainWatch(objects *trial.Objects) {
	objects.Seed()
	objects.ExpectLive(objects.Here().Watch(wire.Query{RV: wire.AnyRV}).ExpectState())
}

func prompt() Scenario {
	return Scenario{
		ID:      "consistent-watch/prompt",
		Promise: "An idle watch from a LIST's resourceVersion gets its headers at once, one small event arrives at once, and timeoutSeconds ends it.",
		waits:   true,
		run: func(s *stage) {
			objects := s.objects()
			view := objects.Here().Ours()
			list := view.List(wire.Query{})
			watch := view.WatchFrom(list, wire.Query{}, wire.Resume)
			watch.ExpectHeaders()
			objects.Create()
			watch.ExpectPromptly("one small event", func(r wire.Recording) bool { return len(r.Events) > 0 })
			watch.ExpectExact()

			const timeout = time.Second
			view.WatchFrom(list, wire.Query{Timeout: timeout}, wire.Once).ExpectTimeout(timeout, trial.Soon)
		},
	}
}
