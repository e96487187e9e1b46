package history

import (
	"maps"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Listed holds if the snapshot is the state that the writes had made at its resourceVersion.
func Listed(writes []Write, filter Filter, s Snapshot) *Finding {
	keys, grouped := byKey(changes(writes, filter))
	listed := map[Key]WriteID{}
	for _, item := range s.Items {
		_, twice := listed[item.Key]
		switch {
		case twice:
			return found(violation.WrongList, s.Answered, "%s is listed twice", item.Key)
		case !filter.admits(item):
			return found(violation.FilterLeak, s.Answered, "%s is listed, but does not match the namespace or selectors", item.Key)
		case grouped[item.Key] == nil:
			return found(violation.WrongList, s.Answered, "%s is listed, but was never written", item.Key)
		}
		listed[item.Key] = item.WriteID
	}
	for _, key := range keys {
		possible := possibleStates(writes, grouped[key], s)
		switch {
		case slices.Contains(possible, listed[key]):
		case listed[key] == absent:
			return found(violation.WrongList, s.Answered, "%s existed at %s, but is not listed", key, s.RV)
		default:
			return found(violation.WrongList, s.Answered, "%s is listed in a state that it did not have at %s", key, s.RV)
		}
	}
	return nil
}

// Intact holds if each listed object has the resourceVersion and the body of the write whose ID it carries.
func Intact(writes []Write, s Snapshot, shared bool) *Finding {
	for _, item := range s.Items {
		if item.WriteID < 1 || int(item.WriteID) > len(writes) || writes[item.WriteID-1].RV == 0 {
			continue
		}
		write := writes[item.WriteID-1]
		if item.Payload != write.Payload || item.RV != write.RV && !(Record{Shared: shared}).updatedByOthers(item, write) {
			return found(violation.WrongList, s.Answered, "%s is listed with another body or resourceVersion than was stored at %s", item.Key, write.RV)
		}
	}
	return nil
}

// absent is the state of an object that does not exist.
const absent WriteID = 0

func (c change) state() WriteID {
	if c.seenAs == Deleted {
		return absent
	}
	return c.write.WriteID
}

// possibleStates gives one state, or two when a write with no known resourceVersion raced with the LIST.
func possibleStates(writes []Write, history []change, s Snapshot) []WriteID {
	state := absent
	for _, c := range history {
		switch {
		case c.write.RV > s.RV, c.write.RV == 0 && c.write.Sent.After(s.Answered):
			return []WriteID{state}
		case c.write.RV == 0 && !overtaken(writes, c.write, s.RV):
			return []WriteID{state, c.state()}
		}
		state = c.state()
	}
	return []WriteID{state}
}

// overtaken tells whether some write that began after this one had ended is within the resourceVersion.
func overtaken(writes []Write, write Write, rv RV) bool {
	return write.Acked && slices.ContainsFunc(writes[write.WriteID:], func(later Write) bool {
		return later.RV != 0 && later.RV <= rv && later.Sent.After(write.Answered)
	})
}

// Fresh holds if the snapshot has every write that was acknowledged before it was asked for.
func Fresh(writes []Write, s Snapshot) *Finding {
	listed := map[Key]bool{}
	for _, item := range s.Items {
		listed[item.Key] = true
	}
	for _, write := range writes {
		if write.Acked && write.Answered.Before(s.Sent) && (write.RV > s.RV || write.Type == Deleted && listed[write.Key]) {
			return found(violation.StaleList, s.Answered,
				"the state at %s lacks a write to %s that was acknowledged before the request", s.RV, write.Key)
		}
	}
	return nil
}

// Current holds if the objects, such as an informer's, are those that the last writes left.
func Current(writes []Write, filter Filter, objects []Object) *Finding {
	const newest = ^RV(0)
	settled := slices.Clone(writes)
	for i := range settled {
		if settled[i].Acked {
			settled[i].RV = 1 // any resourceVersion will do, as every acknowledged write is due
		}
	}
	isCurrent := func(objects []Object) bool {
		return Listed(settled, filter, Snapshot{RV: newest, Items: objects, Answered: time.Now()}) == nil
	}
	if isCurrent(objects) {
		return nil
	}
	last := map[Key]Write{}
	for _, write := range writes {
		last[write.Key] = write
	}
	isGone := func(o Object) bool {
		write := last[o.Key]
		return write.Acked && (write.Type == Deleted || !filter.admits(write.Object))
	}
	if i := slices.IndexFunc(objects, isGone); i >= 0 && isCurrent(slices.DeleteFunc(slices.Clone(objects), isGone)) {
		return found(violation.InformerStale, time.Time{}, "it still holds %s; %s", objects[i].Key, OnlyDeletedMissing)
	}
	return found(violation.InformerStale, time.Time{}, "its %d objects are not the ones that the writes left", len(objects))
}

// InitialState folds the events before the initial-events-end bookmark into the LIST that they stand for.
// It returns the events after that bookmark, and false if there is none.
func InitialState(events []Event, sent time.Time) (Snapshot, []Event, bool) {
	end := slices.IndexFunc(events, func(e Event) bool { return e.InitialEventsEnd })
	if end < 0 {
		return Snapshot{}, nil, false
	}
	state := map[Key]Object{}
	for _, e := range events[:end] {
		switch e.Type {
		case Added, Modified:
			state[e.Key] = e.Object
		case Deleted:
			delete(state, e.Key)
		}
	}
	items := slices.SortedFunc(maps.Values(state), func(a, b Object) int { return int(a.WriteID - b.WriteID) })
	return Snapshot{RV: events[end].RV, Items: items, Sent: sent, Answered: events[end].At}, events[end+1:], true
}
