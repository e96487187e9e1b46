package history

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// model is a faultless server with one writer. Its resourceVersions are ten times the write IDs.
type model struct {
	writes []Write
	state  map[Key]Object
	events []Event
	filter Filter
}

func at(tick int) time.Time { return time.Unix(int64(1000+tick), 0) }

func (m *model) write(change EventType, key Key, selected bool) *model {
	id := WriteID(len(m.writes) + 1)
	object := Object{Key: key, RV: RV(10 * id), WriteID: id, Selected: selected, Payload: fmt.Sprint(id)}
	write := Write{Type: change, Object: object, Acked: true, Sent: at(10 * int(id)), Answered: at(10*int(id) + 1)}
	before, was := m.state[key]
	switch is := change != Deleted && m.filter.admits(object); {
	case is && was:
		m.events = append(m.events, Event{Type: Modified, Object: object})
	case is:
		m.events = append(m.events, Event{Type: Added, Object: object})
	case was:
		before.RV = object.RV
		m.events = append(m.events, Event{Type: Deleted, Object: before})
	}
	if m.state[key] = object; change == Deleted || !m.filter.admits(object) {
		delete(m.state, key)
	}
	if change == Deleted {
		write.RV, write.Payload = 0, ""
	}
	m.writes = append(m.writes, write)
	return m
}

// list also forgets the events so far, as a watch from it would not get them.
func (m *model) list() Snapshot {
	now := 10*len(m.writes) + 5
	s := Snapshot{RV: RV(now), Sent: at(now), Answered: at(now + 1)}
	for _, object := range m.state {
		s.Items = append(s.Items, object)
	}
	slices.SortFunc(s.Items, func(a, b Object) int { return int(a.WriteID - b.WriteID) })
	m.events = nil
	return s
}

func key(name string) Key { return Key{Namespace: "here", Name: name} }

// watched lists a and b, and then sees: MODIFIED a, ADDED c, DELETED b, MODIFIED c.
func watched() Record {
	m := &model{state: map[Key]Object{}, filter: Filter{Namespace: "here"}}
	start := m.write(Added, key("a"), true).write(Added, key("b"), true).list()
	m.write(Modified, key("a"), true).write(Added, key("c"), true).write(Deleted, key("b"), false).write(Modified, key("c"), true)
	return Record{Writes: m.writes, Filter: m.filter, Start: &start, Events: m.events}
}

func expect(t *testing.T, finding *Finding, want report.Violation) {
	t.Helper()
	if finding == nil && want != "" || finding != nil && finding.Violation != want {
		t.Errorf("got %+v, want %q", finding, want)
	}
}

func bookmark(rv RV) Event { return Event{Type: Bookmark, Object: Object{RV: rv}} }

func TestWatchCheckers(t *testing.T) {
	insert := func(i int, e Event) func(*Record) {
		return func(r *Record) { r.Events = slices.Insert(r.Events, i, e) }
	}
	remove := func(i int) func(*Record) { return func(r *Record) { r.Events = slices.Delete(r.Events, i, i+1) } }
	for name, c := range map[string]struct {
		checker func(Record) *Finding
		spoil   func(*Record)
		want    report.Violation
	}{
		"another namespace":         {Filtered, func(r *Record) { r.Events[1].Namespace = "there" }, violation.FilterLeak},
		"another name":              {Filtered, func(r *Record) { r.Filter.Name = "a" }, violation.FilterLeak},
		"not selected":              {Filtered, func(r *Record) { r.Filter.SelectedOnly, r.Events[0].Selected = true, false }, violation.FilterLeak},
		"leaves with new labels":    {Filtered, func(r *Record) { r.Filter.SelectedOnly, r.Events[2].Selected = true, false }, ""},
		"a listed object replayed":  {Resumable, insert(0, Event{Type: Added, Object: watched().Start.Items[1]}), violation.ReplayedEvent},
		"an event twice":            {Unique, insert(3, watched().Events[0]), violation.DuplicateEvent},
		"a bookmark ahead":          {BookmarksBehind, insert(1, bookmark(40)), violation.BookmarkAhead},
		"a bookmark repeats":        {Valid, insert(1, bookmark(30)), ""},
		"a bookmark goes back":      {Ordered, insert(2, bookmark(30)), violation.OutOfOrder},
		"two swapped":               {Ordered, func(r *Record) { r.Events[0], r.Events[1] = r.Events[1], r.Events[0] }, violation.OutOfOrder},
		"a delete at an old RV":     {Ordered, func(r *Record) { r.Events[2].RV = 26 }, violation.OutOfOrder},
		"an invented event":         {MatchesWrites, func(r *Record) { r.Events[0].WriteID = 99 }, violation.UnexpectedEvent},
		"the wrong type":            {MatchesWrites, func(r *Record) { r.Events[0].Type = Added }, violation.UnexpectedEvent},
		"the wrong resourceVersion": {MatchesWrites, func(r *Record) { r.Events[0].RV++ }, violation.UnexpectedEvent},
		"the wrong body":            {MatchesWrites, func(r *Record) { r.Events[0].Payload = "old" }, violation.UnexpectedEvent},
		"no body in metadata":       {MatchesWrites, func(r *Record) { r.Events[0].Payload, r.NoPayload = "", true }, ""},
		"an update lost":            {Complete, remove(0), violation.LostEvent},
		"a delete lost":             {Complete, remove(2), violation.LostEvent},
		"the last one missing":      {Complete, remove(3), violation.Stalled},
		"an unacknowledged write":   {Complete, func(r *Record) { remove(3)(r); r.Writes[5].Acked, r.Writes[5].RV = false, 0 }, ""},
		"applied all the same":      {Valid, func(r *Record) { r.Writes[5].Acked, r.Writes[5].RV = false, 0 }, ""},
		"a controller's update": {Valid, func(r *Record) {
			update := r.Events[0]
			update.RV++
			insert(1, update)(r)
			r.Shared = true
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			record := watched()
			expect(t, c.checker(record), "")
			c.spoil(&record)
			expect(t, c.checker(record), c.want)
		})
	}
}

func TestInitialEventsMayBeStaleAndInNameOrder(t *testing.T) {
	m := &model{state: map[Key]Object{}}
	stale := m.write(Added, key("b"), true).write(Added, key("a"), true).list()
	m.write(Modified, key("b"), true)
	initial := []Event{{Type: Added, Object: stale.Items[1]}, {Type: Added, Object: stale.Items[0]}}

	caughtUp := Record{Writes: m.writes, Events: slices.Concat(initial, m.events)}
	expect(t, Valid(caughtUp), "")
	expect(t, Complete(caughtUp), "")
	expect(t, Complete(Record{Writes: m.writes, Events: initial}), violation.Stalled)
	expect(t, Complete(Record{Writes: m.writes, Events: caughtUp.Events[1:]}), violation.LostEvent)
}

func TestListCheckers(t *testing.T) {
	m := &model{state: map[Key]Object{}}
	old := m.write(Added, key("a"), true).write(Added, key("b"), true).list()
	now := m.write(Deleted, key("b"), false).write(Modified, key("a"), true).list()
	with := func(s Snapshot, items ...Object) Snapshot { s.Items = items; return s }
	late := old
	late.Sent, late.Answered = now.Sent, now.Answered

	expect(t, Listed(m.writes, Filter{}, old), "")
	expect(t, Listed(m.writes, Filter{}, now), "")
	expect(t, Listed(m.writes, Filter{}, with(now)), violation.WrongList)
	expect(t, Listed(m.writes, Filter{}, with(now, old.Items[0])), violation.WrongList)
	expect(t, Listed(m.writes, Filter{}, with(now, now.Items[0], now.Items[0])), violation.WrongList)
	expect(t, Listed(m.writes, Filter{}, with(now, now.Items[0], old.Items[1])), violation.WrongList)
	expect(t, Listed(m.writes, Filter{Name: "b"}, now), violation.FilterLeak)
	rewritten, emptied := now.Items[0], now.Items[0]
	rewritten.RV++
	emptied.Payload = ""
	expect(t, Intact(m.writes, now, false), "")
	expect(t, Intact(m.writes, with(now, rewritten), false), violation.WrongList)
	expect(t, Intact(m.writes, with(now, rewritten), true), "")
	expect(t, Intact(m.writes, with(now, emptied), true), violation.WrongList)
	expect(t, Fresh(m.writes, now), "")
	expect(t, Fresh(m.writes, late), violation.StaleList)
	expect(t, Current(m.writes, Filter{}, now.Items), "")
	expect(t, Current(m.writes, Filter{}, old.Items), violation.InformerStale)
	expect(t, Current(m.writes, Filter{}, append(now.Items, old.Items[1])), violation.InformerStale)
}

func TestInitialStateEndsAtTheMarker(t *testing.T) {
	events := watched().Events
	if _, _, ok := InitialState(append(events, bookmark(60)), at(0)); ok {
		t.Error("a plain bookmark counted as the initial-events-end bookmark")
	}
	marker := bookmark(55)
	marker.InitialEventsEnd = true
	state, later, ok := InitialState(slices.Insert(events, 3, marker), at(0))
	if !ok || state.RV != 55 || len(state.Items) != 2 || len(later) != 1 {
		t.Errorf("got %+v and %v", state, later)
	}
}

func TestAGapIsPutDownToDeletedEventsOnlyIfNothingElseIsMissing(t *testing.T) {
	m := &model{state: map[Key]Object{}}
	start := m.write(Added, key("a"), true).list()
	m.write(Deleted, key("a"), false).write(Added, key("b"), true).write(Added, key("c"), true)
	a, b, c := start.Items[0], m.events[1], m.events[2]
	watch := func(events ...Event) *Finding {
		return Complete(Record{Writes: m.writes, Start: &start, Events: events})
	}
	for name, test := range map[string]struct {
		finding *Finding
		want    bool
	}{
		"a watch":                     {watch(b, c), true},
		"a watch that is also behind": {watch(b), true},
		"a watch that lost more":      {watch(c), false},
		"an informer":                 {Current(m.writes, Filter{}, []Object{a, b.Object, c.Object}), true},
		"an informer that is stalled": {Current(m.writes, Filter{}, []Object{a}), false},
	} {
		if strings.Contains(test.finding.Message, OnlyDeletedMissing) != test.want {
			t.Errorf("%s: %s", name, test.finding.Message)
		}
	}
}
