package trial

import (
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Watch is a watch that is judged against the write log of its objects.
type Watch struct {
	*RawWatch
	view  View
	query wire.Query
	// start is the state that the events after the first initial ones continue, if that is known.
	start   *history.Snapshot
	initial int
	live    history.WriteID
	// rewinds is that of the write log when the watch began.
	rewinds int
	stopped bool
}

// Watch starts a watch that begins with the present state, as one with no resourceVersion or with 0 does.
func (v View) Watch(q wire.Query) *Watch { return v.watch(nil, q, wire.Resume) }

// WatchFrom starts a watch from a LIST's resourceVersion.
func (v View) WatchFrom(start history.Snapshot, q wire.Query, reconnect wire.Reconnect) *Watch {
	q.RV = start.RV.String()
	return v.watch(&start, q, reconnect)
}

// ListThenWatch does what every controller does.
func (v View) ListThenWatch() *Watch {
	return v.WatchFrom(v.List(wire.Query{}), wire.Query{}, wire.Resume)
}

func (v View) watch(start *history.Snapshot, q wire.Query, reconnect wire.Reconnect) *Watch {
	raw := v.objects.t.RawWatch(v.collection, v.narrow(q), reconnect)
	raw.writes = v.objects.Writes
	w := &Watch{RawWatch: raw, view: v, query: q, start: start, rewinds: v.objects.rewinds}
	w.t.Finally(w.expectNothingWrong)
	return w
}

// Stop ends the watch. Its events are still judged, but an error is then for the scenario to judge.
func (w *Watch) Stop() {
	w.stopped = true
	w.RawWatch.Stop()
}

func (w *Watch) expectNothingWrong() {
	if w.rewinds != w.view.objects.rewinds {
		return
	}
	w.expectNoWrongEvent()
	if !w.stopped && (!w.query.Stream || !w.Refused()) {
		w.ExpectNoError()
	}
}

// expectNoWrongEvent judges what has come so far, for all that no later event could put right. Writes may be under way.
func (w *Watch) expectNoWrongEvent() {
	record := w.record(w.Recording().Events)
	// Until a write is acknowledged, its event cannot be told from a controller's update.
	if i := slices.IndexFunc(record.Events, func(e history.Event) bool {
		return record.Shared && 0 < e.WriteID && int(e.WriteID) <= len(record.Writes) && !record.Writes[e.WriteID-1].Acked
	}); i >= 0 {
		record.Events = record.Events[:i]
	}
	w.t.Check(w.Seen(), history.Valid(record))
	if finding := history.Complete(record); w.isGap(finding) {
		w.t.Check(w.Seen(), finding)
	}
	w.expectNoUnaskedBookmark()
}

// gapGrace is for an event that later ones have passed. It can only be lost or out of order, and the wait tells which.
const gapGrace = time.Second

// isGap does not hold among initial events, which come in name order.
func (w *Watch) isGap(finding *history.Finding) bool {
	return finding != nil && finding.Violation == violation.LostEvent && (w.start != nil || w.live != 0)
}

// Stream starts a streaming list and checks the initial state. If the server refuses cleanly, it falls
// back to LIST and watch as a client would.
func (v View) Stream(q wire.Query) *Watch {
	q.Stream = true
	w := v.Watch(q)
	if !w.expectInitialEventsEnd(v.objects.syncLimit(WaitTimeout)) {
		if q.Encoding == wire.Table {
			q.Encoding = wire.TableOrJSON // An aggregated API server need not make Tables at all.
		}
		return v.WatchFrom(v.List(wire.Query{}), wire.Query{Encoding: q.Encoding, Uncompressed: q.Uncompressed}, wire.Resume)
	}
	recording := w.Recording()
	state, later, _ := history.InitialState(recording.Events, recording.Sent)
	initial := len(recording.Events) - len(later)
	record := w.record(recording.Events[:initial])
	w.t.Check(w.Seen(), history.Valid(record))
	finding := history.Listed(record.Writes, v.filter, state)
	if finding == nil {
		finding = asNewAsAsked(q, record.Writes, state)
	}
	if finding != nil {
		finding.Violation, finding.Message = violation.WrongInitialState, "at the initial-events-end bookmark, "+finding.Message
	}
	w.t.Check(w.Seen(), finding)
	w.start, w.initial = &state, initial
	return w
}

func (w *Watch) record(events []history.Event) history.Record {
	objects := w.view.objects
	return history.Record{
		Writes: objects.Writes(), Filter: w.view.filter, Start: w.start, Live: w.live, Events: events[w.initial:],
		NoPayload: w.query.Encoding != "" && w.query.Encoding != wire.JSON, Shared: objects.Shared,
	}
}

// AwaitDelivery waits until the watch has delivered all that it should, and returns what is wrong with it. It does not
// judge why a watch ended. No write may be under way.
func (w *Watch) AwaitDelivery(limit time.Duration) *history.Finding {
	var finding *history.Finding
	judged, invalid := -1, false
	decided := func(r wire.Recording) bool {
		if len(r.Events) != judged {
			judged = len(r.Events)
			record := w.record(r.Events)
			finding = history.Valid(record)
			if invalid = finding != nil; !invalid {
				finding = history.Complete(record)
			}
		}
		return finding == nil || invalid
	}
	if w.Await(limit, func(r wire.Recording) bool { return decided(r) || w.isGap(finding) }) {
		w.Await(gapGrace, decided)
	}
	return finding
}

// ExpectExact checks that the watch delivers every write so far and nothing else.
func (w *Watch) ExpectExact() { w.expect(w.AwaitDelivery(WaitTimeout)) }

// ExpectState checks that a watch with initial events reaches the present state.
func (w *Watch) ExpectState() *Watch {
	finding := w.AwaitDelivery(WaitTimeout)
	if finding != nil && finding.Violation == violation.LostEvent {
		finding.Violation = violation.WrongInitialState
	}
	w.expect(finding)
	w.live = history.WriteID(len(w.view.objects.Writes()) + 1)
	w.EndInitialEvents()
	return w
}

func (w *Watch) expect(finding *history.Finding) {
	w.ExpectNoError()
	w.t.Check(w.Seen(), finding)
	w.expectNoUnaskedBookmark()
}

func (w *Watch) expectNoUnaskedBookmark() {
	seen := w.Seen()
	if i := slices.IndexFunc(seen.Events, isBookmark); i >= 0 && !w.query.Bookmarks && !w.query.Stream {
		w.t.Failf(seen, violation.UnexpectedEvent, "%s came, though the watch did not allow bookmarks", seen.Events[i])
	}
}

// ExpectLive makes a write of each type in the first location, and checks that the watches deliver them.
func (o *Objects) ExpectLive(watches ...*Watch) {
	o.Create().Update().Delete()
	o.Create()
	for _, w := range watches {
		w.ExpectExact()
	}
}
