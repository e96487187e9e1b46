package trial

import (
	"net/http"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Tap is a watch that is judged by itself, with no ledger to compare it to.
type Tap struct {
	*wire.Watch
	t      *T
	writes func() []history.Write
}

// Tap starts a watch and returns at once.
func (t *T) Tap(c wire.Collection, q wire.Query, reconnect wire.Reconnect) *Tap {
	return &Tap{Watch: c.Watch(t.ctx, q, reconnect), t: t, writes: func() []history.Write { return nil }}
}

// Seen is the watch so far, as evidence.
func (w *Tap) Seen() Exchange {
	r := w.Recording()
	return Exchange{Request: r.Request, Status: r.Status, Sent: r.Sent, Notes: r.Notes, Events: r.Events, Writes: w.writes()}
}

// Await waits until done holds or the watch ends, and tells whether done holds. The limit starts anew while the
// request is held up by our own pace or by a cache that is warming up.
func (w *Tap) Await(limit time.Duration, done func(wire.Recording) bool) bool {
	for {
		start := time.Now()
		var last wire.Recording
		held := false
		over := w.t.Wait(limit, func() bool {
			last = w.Recording()
			held = done(last)
			return held || last.Err != nil
		})
		if over || time.Since(last.Held) >= limit || last.Held.Before(start) {
			return held
		}
	}
}

// ExpectNoError ends the scenario if the watch has ended.
func (w *Tap) ExpectNoError() {
	if r := w.Recording(); r.Err != nil {
		w.t.Answered(w.Seen(), r.Err, r.Ended)
	}
}

// ExpectPromptly demands that done holds at once. What was late is named by what.
func (w *Tap) ExpectPromptly(what string, done func(wire.Recording) bool) {
	start := time.Now()
	if !w.Await(Soon, done) {
		w.ExpectNoError()
		w.t.Failf(w.Seen(), violation.HeldBack, "%s did not come in %s, while other requests were answered", what, Soon)
	}
	if late := min(time.Since(start), time.Since(w.Recording().Held)); late > Soon+Soon/4 {
		w.t.Againf("%s took %s, but control requests were slow too", what, Round(late))
	}
}

// ExpectHeaders demands that the watch is accepted at once, though it has nothing to send.
func (w *Tap) ExpectHeaders() {
	w.ExpectPromptly("the response headers", func(r wire.Recording) bool { return r.Status == http.StatusOK })
}

// ExpectMarker waits for the end of a streaming list's initial events. It returns false if the server refused
// the request in the way that makes clients fall back to LIST.
func (w *Tap) ExpectMarker() bool {
	if w.Await(Patience, has(func(e history.Event) bool { return e.EndMarker })) {
		w.t.RecordWatchList(report.Streamed)
		return true
	}
	r := w.Recording()
	if r.Status == http.StatusUnprocessableEntity || r.Status == http.StatusBadRequest {
		w.t.RecordWatchList(report.Refused)
		return false
	}
	w.ExpectNoError()
	if r.Status == 0 {
		w.t.Failf(w.Seen(), violation.HeldBack, "the response headers did not come in %s", Patience)
	}
	missing := "no bookmark came"
	if HasBookmark(r) {
		missing = "no bookmark had the annotation k8s.io/initial-events-end"
	}
	w.t.Failf(w.Seen(), violation.NoEndMarker, "the streaming list was accepted, but in %s %s, so informers wait for ever", Patience, missing)
	return false
}

// Expired tells whether the watch ended with 410, as a status or as an event.
func (w *Tap) Expired() bool { return wire.Code(w.Recording().Err) == http.StatusGone }

// HasBookmark tells whether a bookmark has come.
func HasBookmark(r wire.Recording) bool { return slices.ContainsFunc(r.Events, isBookmark) }

func isBookmark(e history.Event) bool { return e.Type == history.Bookmark }

func has(match func(history.Event) bool) func(wire.Recording) bool {
	return func(r wire.Recording) bool { return slices.ContainsFunc(r.Events, match) }
}
