package history

import (
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Record is one watch, through all its reconnections, beside the writes that it should show.
type Record struct {
	Writes []Write
	Filter Filter
	// Start is the LIST that the watch continues. Without one, the watch begins with the state of some moment,
	// as ADDED events in name order.
	Start *Snapshot
	// Live, for a watch with no Start, is the first write made after it had its state. Zero means none yet.
	Live   WriteID
	Events []Event
	// NoPayload is set for encodings that are read for their metadata only.
	NoPayload bool
	// Shared is set when controllers may update the objects too.
	Shared bool
}

// Valid runs every checker but Complete: what they find, no later event can put right.
func Valid(r Record) *Finding {
	for _, check := range []func(Record) *Finding{Filtered, Resumable, Unique, BookmarksBehind, Ordered, MatchesWrites} {
		if finding := check(r); finding != nil {
			return finding
		}
	}
	return nil
}

// Filtered holds if no event is about an object outside the filter.
func Filtered(r Record) *Finding {
	for _, e := range r.objectEvents() {
		// Whether an object leaves with its old labels or its new ones is the server's choice.
		e.Selected = e.Selected || e.Type == Deleted
		if !r.Filter.admits(e.Object) {
			return found(violation.FilterLeak, e.At, "%s does not match the watch's namespace or selectors", e)
		}
	}
	return nil
}

// Resumable holds if a watch from a resourceVersion delivers nothing from before it.
func Resumable(r Record) *Finding {
	if r.Start == nil {
		return nil
	}
	for _, e := range r.objectEvents() {
		if e.RV <= r.Start.RV {
			return found(violation.ReplayedEvent, e.At, "%s came on a watch that began after %s", e, r.Start.RV)
		}
	}
	return nil
}

// Unique holds if no event comes twice.
func Unique(r Record) *Finding {
	seen := map[identity]bool{}
	for _, e := range r.objectEvents() {
		if seen[e.identity()] {
			return found(violation.DuplicateEvent, e.At, "%s came twice", e)
		}
		seen[e.identity()] = true
	}
	return nil
}

// BookmarksBehind holds if no event follows a bookmark that already claimed its resourceVersion.
func BookmarksBehind(r Record) *Finding {
	var claimed RV
	for _, e := range r.Events {
		if e.Type == Bookmark {
			claimed = max(claimed, e.RV)
		} else if e.RV <= claimed {
			return found(violation.BookmarkAhead, e.At,
				"%s came after a bookmark at %s: a client that resumed from the bookmark would lose it", e, claimed)
		}
	}
	return nil
}

// Ordered holds if resourceVersions rise. Initial events are exempt, and a bookmark may repeat one.
func Ordered(r Record) *Finding {
	var last Event
	initial := r.Start == nil
	for _, e := range r.Events {
		initial = initial && e.Type == Added && r.beforeLive(e.WriteID)
		if initial {
			continue
		}
		if e.RV < last.RV || e.RV == last.RV && e.Type != Bookmark && last.Type != "" {
			return found(violation.OutOfOrder, e.At, "%s came after %s", e, last)
		}
		last = e
	}
	return nil
}

// MatchesWrites holds if every event is one of the writes, with its type, its resourceVersion and its body.
func MatchesWrites(r Record) *Finding {
	written := map[identity]change{}
	for _, c := range changes(r.Writes, r.Filter) {
		written[c.identity()] = c
	}
	known := map[Key]bool{}
	for _, e := range r.objectEvents() {
		c, ok := written[e.identity()]
		initial := r.Start == nil && !known[e.Key] && r.beforeLive(e.WriteID)
		known[e.Key] = true
		if initial {
			c.seenAs = Added
		}
		switch {
		case !ok:
			return found(violation.UnexpectedEvent, e.At, "%s matches no write", e)
		case e.Type != c.seenAs:
			return found(violation.UnexpectedEvent, e.At, "%s should have been %s", e, c.seenAs)
		case c.write.RV != 0 && e.RV != c.write.RV && !r.updatedByOthers(e.Object, c.write):
			return found(violation.UnexpectedEvent, e.At, "%s is the write that was acknowledged at %s", e, c.write.RV)
		case c.carries.Acked && !r.NoPayload && e.Payload != c.carries.Payload:
			return found(violation.UnexpectedEvent, e.At, "%s has another body than was written", e)
		}
	}
	return nil
}

// Complete holds if every acknowledged write that the watch must deliver has arrived. A write that later events have
// passed is lost; if none has, the watch has stalled, and more waiting may help.
func Complete(r Record) *Finding {
	arrived := map[identity]bool{}
	var newest WriteID
	for _, e := range r.objectEvents() {
		arrived[e.identity()] = true
		newest = max(newest, e.WriteID)
	}
	missing := slices.DeleteFunc(r.expected(), func(c change) bool { return arrived[c.identity()] || !c.write.Acked })
	if len(missing) == 0 {
		return nil
	}
	first := slices.MinFunc(missing, func(a, b change) int { return int(a.write.WriteID - b.write.WriteID) })
	if 0 < newest && int(newest) <= len(r.Writes) && r.Writes[newest-1].Sent.After(first.write.Answered) {
		finding := found(violation.LostEvent, first.write.Answered, "%s %s never came, though later writes did (%d missing in all)",
			first.seenAs, first.write.Key, len(missing))
		// Those after the newest one may still be on their way.
		if !slices.ContainsFunc(missing, func(c change) bool { return c.seenAs != Deleted && c.write.WriteID < newest }) {
			finding.Message += "; " + OnlyDeletedMissing
		}
		return finding
	}
	return found(violation.Stalled, time.Time{}, "%s %s did not come, nor anything written after it (%d missing in all)",
		first.seenAs, first.write.Key, len(missing))
}

// expected gives the changes that the watch must deliver. Once one change of an object is expected, so are the later ones.
func (r Record) expected() []change {
	held := map[Key]WriteID{}
	if r.Start != nil {
		for _, item := range r.Start.Items {
			held[item.Key] = item.WriteID
		}
	} else {
		for _, e := range slices.Backward(r.objectEvents()) {
			held[e.Key] = e.WriteID
		}
	}
	var expected []change
	keys, grouped := byKey(changes(r.Writes, r.Filter))
	for _, key := range keys {
		history := grouped[key]
		for i, c := range history {
			afterHeld := held[key] != 0 && c.write.WriteID > held[key]
			if afterHeld || r.expectedFromStart(c, history[i+1:]) {
				expected = append(expected, history[i:]...)
				break
			}
		}
	}
	return expected
}

func (r Record) expectedFromStart(c change, later []change) bool {
	if r.Start != nil {
		return c.write.RV > r.Start.RV
	}
	// The first state may be stale, so of the earlier writes only an object's last is expected.
	lastBeforeLive := len(later) == 0 || !r.beforeLive(later[0].write.WriteID)
	return !r.beforeLive(c.write.WriteID) || lastBeforeLive && c.seenAs != Deleted
}

func (r Record) beforeLive(id WriteID) bool { return r.Live == 0 || id < r.Live }

func (r Record) updatedByOthers(o Object, write Write) bool {
	return r.Shared && write.RV != 0 && o.RV > write.RV
}

// objectEvents leaves out bookmarks, and updates that others made to a shared object.
func (r Record) objectEvents() []Event {
	return slices.DeleteFunc(slices.Clone(r.Events), func(e Event) bool {
		ours := 0 < e.WriteID && int(e.WriteID) <= len(r.Writes)
		return e.Type == Bookmark || e.Type == Modified && ours && r.updatedByOthers(e.Object, r.Writes[e.WriteID-1])
	})
}
