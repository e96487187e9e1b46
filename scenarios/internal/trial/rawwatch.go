package trial

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// RawWatch is a watch that is judged by itself, with no write log to compare it to.
type RawWatch struct {
	*wire.Watch
	t      *T
	writes func() []history.Write
	table  bool
}

// RawWatch starts a watch and returns at once.
func (t *T) RawWatch(c wire.Collection, q wire.Query, reconnect wire.Reconnect) *RawWatch {
	return &RawWatch{Watch: c.Watch(t.ctx, q, reconnect), t: t, table: q.Encoding == wire.Table, writes: func() []history.Write { return nil }}
}

// Seen is the watch so far, as evidence.
func (w *RawWatch) Seen() Exchange {
	r := w.Recording()
	return Exchange{Request: r.Request, Status: r.Status, Sent: r.Sent, Timeline: r.Timeline, Events: r.Events, Writes: w.writes()}
}

// Await waits until done holds or the watch ends, and tells whether done holds. The limit restarts while the request
// is delayed by our own rate limit, by throttling, by a retry or by the initial events of others' objects.
func (w *RawWatch) Await(limit time.Duration, done func(wire.Recording) bool) bool {
	holds := false
	w.t.waitExcludingDelays(limit, w.lastDelay, func() bool {
		r := w.Recording()
		holds = done(r)
		return holds || r.Err != nil
	})
	return holds
}

// lastDelay gives initial events as long as a LIST has, since on a busy type new objects look like them for ever.
func (w *RawWatch) lastDelay() time.Time {
	r := w.Recording()
	if r.LastOtherInitial.After(r.LastDelay) && r.LastOtherInitial.Sub(r.LastDelay) < ListTimeout {
		return r.LastOtherInitial
	}
	return r.LastDelay
}

// ExpectNoError ends the scenario if the watch has ended.
func (w *RawWatch) ExpectNoError() {
	if r := w.Recording(); r.Err != nil {
		w.t.ExpectSuccess(w.Seen(), r.Err, r.Ended)
	}
}

// ExpectPromptly checks that done holds at once. What was late is named by what.
func (w *RawWatch) ExpectPromptly(what string, done func(wire.Recording) bool) {
	start := time.Now()
	if !w.Await(PromptTimeout, done) {
		w.ExpectNoError()
		w.t.Failf(w.Seen(), violation.HeldBack, "%s did not come in %s, while other requests were answered", what, PromptTimeout)
	}
	if late := min(time.Since(start), time.Since(w.Recording().LastDelay)); late > PromptTimeout+PromptTimeout/4 {
		w.t.Retryf("%s took %s, but other requests were slow too", what, Round(late))
	}
}

// ExpectHeaders checks that the watch is accepted at once, though it has nothing to send.
func (w *RawWatch) ExpectHeaders() {
	w.ExpectPromptly("the response headers", func(r wire.Recording) bool { return r.Status == http.StatusOK })
}

// ExpectTimeout checks that a watch that does not reconnect lasts for its timeout, and ends soon after.
func (w *RawWatch) ExpectTimeout(timeout, slack time.Duration) {
	closed := w.Await(timeout+slack, func(r wire.Recording) bool { return errors.Is(r.Err, wire.ErrClosed) })
	if r := w.Recording(); !closed || r.Ended.Sub(r.LastDelay) < timeout/2 {
		w.ExpectNoError()
		w.t.Failf(w.Seen(), violation.TimeoutIgnored, "the watch is still open %s after its timeout", slack)
	}
}

// Refused tells whether the server refused a streaming list in the way that makes clients fall back to LIST.
func (w *RawWatch) Refused() bool {
	status := w.Recording().Status
	return status == http.StatusUnprocessableEntity || status == http.StatusBadRequest || w.refusedAsTable()
}

// refusedAsTable is the answer of Kubernetes before 1.34, which streams in the other forms.
func (w *RawWatch) refusedAsTable() bool {
	return w.table && w.Recording().Status == http.StatusNotAcceptable
}

// ExpectInitialEventsEnd waits for the end of a streaming list's initial events. It returns false if the request was Refused.
func (w *RawWatch) ExpectInitialEventsEnd() bool { return w.expectInitialEventsEnd(WaitTimeout) }

func (w *RawWatch) expectInitialEventsEnd(limit time.Duration) bool {
	if w.Await(limit, has(func(e history.Event) bool { return e.InitialEventsEnd })) {
		w.t.RecordWatchList(report.Streamed)
		return true
	}
	r := w.Recording()
	if w.refusedAsTable() {
		w.t.Notef("a streaming list as Tables is refused with 406, as it is before Kubernetes 1.34")
		return false
	}
	if w.Refused() {
		w.t.RecordWatchList(report.Refused)
		return false
	}
	w.ExpectNoError()
	if r.Status == 0 {
		w.t.Failf(w.Seen(), violation.HeldBack, "the response headers did not come in %s", limit)
	}
	missing := "no bookmark came"
	if HasBookmark(r) {
		missing = "no bookmark had the annotation k8s.io/initial-events-end"
	}
	w.t.Failf(w.Seen(), violation.NoEndMarker, "the streaming list was accepted, but in %s %s, so informers wait for ever", limit, missing)
	return false
}

// Expired tells whether the watch ended with 410, as a status or as an event.
func (w *RawWatch) Expired() bool { return wire.Code(w.Recording().Err) == http.StatusGone }

// ClosedEmpty tells whether the server accepted the watch, and ended it properly with no event.
func (w *RawWatch) ClosedEmpty() bool {
	r := w.Recording()
	return errors.Is(r.Err, wire.ErrClosed) && !wire.IsTransient(r.Err) && len(r.Events) == 0
}

// SuspectSilentExpiry is for a watch from an old resourceVersion that is ClosedEmpty.
func (w *RawWatch) SuspectSilentExpiry() {
	w.t.FailIfRepeatedf(w.Seen(), violation.SilentExpiry, "the server closed the watch with neither the missed events nor a 410")
}

// HasBookmark tells whether a bookmark has come.
func HasBookmark(r wire.Recording) bool { return slices.ContainsFunc(r.Events, isBookmark) }

func isBookmark(e history.Event) bool { return e.Type == history.Bookmark }

func has(match func(history.Event) bool) func(wire.Recording) bool {
	return func(r wire.Recording) bool { return slices.ContainsFunc(r.Events, match) }
}
