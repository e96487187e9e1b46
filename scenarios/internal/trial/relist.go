package trial

import (
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// RelistingWatch is a watch that lasts through restarts. A server that has lost its cache may expire it with a 410,
// and it then lists again, as a client would.
type RelistingWatch struct {
	*Watch
	// Relists counts the 410s.
	Relists int
}

// WatchAndRelist starts a RelistingWatch from a LIST.
func (v View) WatchAndRelist(start history.Snapshot) *RelistingWatch {
	return &RelistingWatch{Watch: v.WatchFrom(start, wire.Query{Bookmarks: true}, wire.ThroughRestarts)}
}

// RelistIfExpired lists again if the watch has expired. What it delivered until then must have had no gap.
func (w *RelistingWatch) RelistIfExpired() {
	if !w.Expired() {
		w.ExpectNoError()
		return
	}
	w.expectNoWrongEvent()
	w.Watch = w.view.WatchAndRelist(w.view.List(wire.Query{})).Watch
	w.Relists++
}

// ExpectExpiry is for a watch whose history the server no longer has.
func (w *RelistingWatch) ExpectExpiry(limit time.Duration, when string) {
	if !w.Await(limit, func(wire.Recording) bool { return w.Expired() }) {
		w.ExpectNoError()
		w.t.Failf(w.Seen(), violation.SilentExpiry, "%s %s, a watch from before it has had no 410", limit, when)
	}
}

// expectHistoryOrExpiry is for a watch that resumes from before the last write that came before a restart.
func (w *RelistingWatch) expectHistoryOrExpiry(last history.RV) {
	isChange := func(e history.Event) bool { return e.Type != history.Bookmark && e.Type != history.Error }
	w.Await(WaitTimeout, func(r wire.Recording) bool { return slices.ContainsFunc(r.Events, isChange) || w.Expired() })
	seen := w.Seen()
	if i := slices.IndexFunc(seen.Events, isChange); i >= 0 && seen.Events[i].RV > last {
		w.t.Failf(seen, violation.SilentExpiry, "after the restart, a watch from before it gets neither what it has missed nor a 410, but %s", seen.Events[i])
	}
}

// ExpectCaughtUp checks that the watch has had every write, and gets new ones. No write may be under way.
func (w *RelistingWatch) ExpectCaughtUp() {
	// A watch that has had every write may learn only with the next one that it has expired.
	w.view.objects.Create()
	finding := w.AwaitDelivery(3 * WaitTimeout)
	if w.Expired() {
		w.RelistIfExpired()
	} else {
		w.expect(finding)
	}
	w.view.objects.ExpectLive(w.Watch)
}
