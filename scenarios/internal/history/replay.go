package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Stream is one watch from a resourceVersion, through all its reconnections.
type Stream struct {
	// Of names the server.
	Of     string
	From   RV
	Events []Event
}

// Run is all that concurrent clients did and saw, beside what the store itself said.
type Run struct {
	Operations []Operation
	Watches    []Stream
	// Store has the watches at the store's members, whose events have no WriteID. Together they cover every revision.
	Store []Stream
	// StoreReads are the linearizable reads that a member answered. Each has only the member's revision.
	StoreReads []Operation
}

// Replay finds nothing if the members agree on one history, and every write, LIST and watch agrees with that. It gives the
// first case of each violation at the store, and of each at the API servers.
func Replay(run Run) (all []*Contradiction) {
	add := func(found *Contradiction) {
		if found == nil {
			return
		}
		i := slices.IndexFunc(all, func(c *Contradiction) bool { return c.Violation == found.Violation && c.InStore == found.InStore })
		if i < 0 {
			all = append(all, found)
		} else if found.At.Before(all[i].At) {
			all[i] = found
		}
	}
	r := newReplay(run)
	for _, stream := range run.Store {
		if found := r.checkStream(stream); found != nil {
			found.InStore = true
			add(found)
		}
	}
	for _, o := range run.Operations {
		if found := r.checkOperation(o); found != nil {
			add(&Contradiction{Finding: *found, Evidence: []Entry{o.entry(o.Name)}, InStore: found.Violation == violation.LostWrite})
		}
	}
	for _, stream := range run.Watches {
		add(r.checkStream(stream))
	}
	return all
}

// replay is the store's history.
type replay struct {
	// commits and byName are in the order of their revisions.
	commits []Event
	byName  map[string][]Event
	// written has the writes that may have taken effect, and stored the revision at which each was first seen.
	written map[WriteID]string
	stored  map[WriteID]RV
	holds   map[RV]WriteID
}

func newReplay(run Run) *replay {
	r := &replay{byName: map[string][]Event{}, written: map[WriteID]string{}, stored: map[WriteID]RV{}, holds: map[RV]WriteID{}}
	byRV := map[RV]Event{}
	for _, stream := range run.Store {
		for _, e := range stream.Events {
			if _, known := byRV[e.RV]; !known && e.Type != Bookmark {
				byRV[e.RV] = e
			}
		}
	}
	r.commits = slices.SortedFunc(maps.Values(byRV), func(a, b Event) int { return cmp.Compare(a.RV, b.RV) })
	for _, e := range r.commits {
		r.byName[e.Name] = append(r.byName[e.Name], e)
	}
	for _, o := range run.Operations {
		if o.Write != absent && (o.Response == Succeeded || o.Response == Unknown) {
			r.written[o.Write] = o.Name
		}
	}
	return r
}

func after(events []Event, rv RV) int {
	return sort.Search(len(events), func(i int) bool { return events[i].RV > rv })
}

// at gives the commit that made an object's state at a revision, if it existed.
func (r *replay) at(name string, rv RV) (Event, bool) {
	if i := after(r.byName[name], rv); i > 0 {
		return r.byName[name][i-1], r.byName[name][i-1].Type != Deleted
	}
	return Event{}, false
}

// isWrite holds if an object is one write that was sent, always at the same revision, and the only one there.
func (r *replay) isWrite(o Object) bool {
	if commit, exists := r.at(o.Name, o.RV); !exists || commit.RV != o.RV || r.written[o.WriteID] != o.Name {
		return false
	}
	r.stored[o.WriteID], r.holds[o.RV] = cmp.Or(r.stored[o.WriteID], o.RV), cmp.Or(r.holds[o.RV], o.WriteID)
	return r.stored[o.WriteID] == o.RV && r.holds[o.RV] == o.WriteID
}

func (r *replay) checkOperation(o Operation) *Finding {
	fail := func(code report.Violation, format string, args ...any) *Finding {
		return found(code, o.Sent, "%s; but %s", o, fmt.Sprintf(format, args...))
	}
	for _, object := range o.Objects {
		switch {
		case r.isWrite(object):
		case o.Verb.Writes():
			return fail(violation.LostWrite, "the store's history has no such write")
		default:
			return fail(violation.WrongList, "no write stored %s in that state at %s", object.Name, object.RV)
		}
	}
	if o.Verb != List || o.Response != Succeeded {
		return nil
	}
	if o.Freshness == Exact && o.RV != o.At || o.Freshness == NotOlderThan && o.RV < o.At {
		return fail(violation.StaleList, "that is not what was asked for")
	}
	existing := 0
	for name := range r.byName {
		commit, exists := r.at(name, o.RV)
		if listed, _ := o.find(name); exists && listed.RV != commit.RV {
			return fail(violation.WrongList, "it lacks %s as stored at %s", name, commit.RV)
		} else if exists {
			existing++
		} else if listed.RV != 0 {
			return fail(violation.WrongList, "it has %s, which did not exist then", name)
		}
	}
	if existing != len(o.Objects) {
		return fail(violation.WrongList, "%d objects existed then", existing)
	}
	return nil
}

// eventsShown is how many of a watch's events, up to the wrong one, are the evidence.
const eventsShown = 6

func (r *replay) checkStream(s Stream) *Contradiction {
	record := Record{Start: &Snapshot{RV: s.From}, Events: s.Events}
	var first *Finding
	for _, finding := range []*Finding{Resumable(record), bookmarksAfterStart(s), BookmarksBehind(record), Ordered(record), r.gapless(s)} {
		if finding != nil && (first == nil || finding.At.Before(first.At)) {
			first = finding
		}
	}
	if first == nil {
		return nil
	}
	first.Message = fmt.Sprintf("on a watch of %s from %s, %s", s.Of, s.From, first.Message)
	end := sort.Search(len(s.Events), func(i int) bool { return s.Events[i].At.After(first.At) })
	found := &Contradiction{Finding: *first}
	for _, e := range s.Events[max(0, end-eventsShown):end] {
		found.Evidence = append(found.Evidence, Entry{At: e.At, Text: e.String()})
	}
	return found
}

// bookmarksAfterStart holds if no bookmark takes a client back before the resourceVersion that it already had.
func bookmarksAfterStart(s Stream) *Finding {
	for _, e := range s.Events {
		if e.Type == Bookmark && e.RV < s.From {
			return found(violation.OutOfOrder, e.At, "%s is before the watch's start: a client that resumed from it would get old events", e)
		}
	}
	return nil
}

// gapless holds if the events are the commits after the watch's start, with none left out.
func (r *replay) gapless(s Stream) *Finding {
	due := r.commits[after(r.commits, s.From):]
	for _, e := range s.Events {
		switch {
		case len(due) > 0 && (due[0].RV < e.RV || due[0].RV == e.RV && e.Type == Bookmark):
			return found(violation.LostEvent, e.At, "%s never came, though %s did", due[0], e)
		case e.Type == Bookmark:
			continue
		case len(due) == 0 || due[0].RV != e.RV || due[0].Name != e.Name || due[0].Type != e.Type,
			e.WriteID != absent && e.Type != Deleted && !r.isWrite(e.Object):
			return found(violation.UnexpectedEvent, e.At, "%s is not what the store's history has next", e)
		}
		due = due[1:]
	}
	return nil
}
