package consistentwatch

import (
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func fromList() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/from-list",
		Promise: "A watch from a LIST's resourceVersion delivers every later write and nothing else, under concurrent writers.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			suite.ExpectExactUnderChurn(objects, objects.Namespaced(), trial.Load{})
		},
	}
}

// bookmarkTimeout makes the server send a bookmark after a second, as it does 2 s before a watch's end.
const bookmarkTimeout = 3 * time.Second

func resume() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/resume",
		Promise: "Reconnecting from the last live event or bookmark loses and repeats nothing.",
		Needs:   []suite.Capability{suite.Write},
		Cost:    suite.Waits,
		Run: func(t *suite.T) {
			objects := t.Objects()
			view := objects.Namespaced()
			list := view.List(wire.Query{})
			steady := view.WatchFrom(list, wire.Query{Bookmarks: true, Timeout: bookmarkTimeout}, wire.Resume)
			flaky := view.WatchFrom(list, wire.Query{}, wire.Resume)
			churn := objects.Churn(trial.Load{})
			for range 4 {
				before := len(flaky.Recording().Events)
				churn.Await(suite.Burst / 2)
				flaky.Await(trial.PromptTimeout, func(r wire.Recording) bool { return len(r.Events) > before })
				flaky.Disconnect()
			}
			churn.Stop()

			writeUntilBookmark(objects, steady)
			watches, events := []*trial.Watch{steady, flaky}, steady.Recording().Events
			if i := slices.IndexFunc(events, func(e history.Event) bool { return e.Type == history.Bookmark }); i >= 0 {
				objects.Create() // for the resumed watch to catch up on
				watches = append(watches, view.WatchFrom(history.Snapshot{RV: events[i].RV}, wire.Query{}, wire.Resume))
			} else {
				t.Notef("no bookmark came in %s of writes, so only events were resumed from", progressLimit)
			}
			objects.ExpectLive(watches...)
		},
	}
}

// writeUntilBookmark gives each connection of a short watch a reason for a bookmark. A server sends one only if a write
// came in the connection's first second, which on a busy machine can pass with none.
func writeUntilBookmark(objects *trial.Objects, watch *trial.Watch) {
	written := time.Now()
	watch.Await(progressLimit, func(r wire.Recording) bool {
		if time.Since(written) >= askEvery/2 {
			objects.Create()
			written = time.Now()
		}
		return trial.HasBookmark(r)
	})
}

func selectors() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/selectors",
		Promise: "Label and field selectors filter, and objects enter and leave them as ADDED and DELETED.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			named, other := objects.Create(), objects.Create().Select(false)
			labelled, single := objects.Namespaced().Selected(), objects.Namespaced().Named(named.Name)
			watches := []*trial.Watch{
				labelled.ListThenWatch(), labelled.Watch(wire.Query{RV: wire.AnyRV}).ExpectState(),
				single.ListThenWatch(), single.Watch(wire.Query{RV: wire.AnyRV}).ExpectState(),
			}

			other.Update().Select(true).Update().Select(false).Update().Delete()
			named.Select(false).Update().Select(true)
			for _, place := range objects.Locations[1:] {
				objects.CreateIn(place, "elsewhere")
			}
			named.Update()
			for _, watch := range watches {
				watch.ExpectExact()
			}
		},
	}
}

func largeEvent() suite.Scenario {
	// This is over the usual sizes of a proxy's buffer and of a line, and under the 256 KiB of annotations allowed.
	const size = 200 << 10
	return suite.Scenario{
		ID:      "consistent-watch/large-event",
		Promise: "An event of 200 KiB arrives whole, and so do the small ones after it.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			watch := objects.Namespaced().ListThenWatch()
			objects.Create().Pad(size).Delete()
			objects.ExpectLive(watch)
		},
	}
}

func sameName() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/same-name",
		Promise: "An object that is deleted and made again under the same name arrives as a new one.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			watch := objects.Namespaced().ListThenWatch()
			objects.CreateIn(objects.Locations[0], "again").Delete()
			objects.CreateIn(objects.Locations[0], "again").Update().Delete()
			objects.ExpectLive(watch)
		},
	}
}

func expired() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/expired",
		Promise: "A watch from an old resourceVersion gets all that was missed or a 410, never silence.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			recent := objects.Namespaced().List(wire.Query{})
			objects.Seed()
			watches := []*trial.Watch{
				objects.Namespaced().WatchFrom(recent, wire.Query{}, wire.Resume),
				objects.Namespaced().WatchFrom(history.Snapshot{RV: 1}, wire.Query{}, wire.Resume),
			}
			for _, watch := range watches {
				finding := watch.AwaitDelivery(trial.WaitTimeout)
				if watch.Expired() {
					continue
				}
				// The first has shown that the server keeps watches open.
				if watch != watches[0] && watch.ClosedEmpty() {
					watch.SuspectSilentExpiry()
				}
				watch.ExpectNoError()
				if finding != nil && finding.Violation == violation.Stalled {
					t.Failf(watch.Seen(), violation.SilentExpiry, "in %s, neither the missed events nor a 410 came", trial.WaitTimeout)
				}
				t.Check(watch.Seen(), finding)
			}
		},
	}
}
