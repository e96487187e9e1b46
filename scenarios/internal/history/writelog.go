package history

import (
	"slices"
	"sync"
	"time"
)

// WriteLog records writes. Many goroutines may write, but only one at a time to a key. Once a deleted key has
// been made again, only watches can be judged by it.
type WriteLog struct {
	mu     sync.Mutex
	writes []Write
}

// Begin records that a write is about to be sent, and gives it an ID.
func (l *WriteLog) Begin(change EventType, key Key, selected bool) WriteID {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := WriteID(len(l.writes) + 1)
	l.writes = append(l.writes, Write{
		Type: change, Object: Object{Key: key, WriteID: id, Selected: selected}, Sent: time.Now(),
	})
	return id
}

// Ack records the server's answer to a write.
func (l *WriteLog) Ack(id WriteID, stored Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	write := &l.writes[id-1]
	write.Acked, write.Answered = true, time.Now()
	if write.Type != Deleted {
		write.RV, write.Payload = stored.RV, stored.Payload
	}
}

// Rewind forgets all but the first writes, as a restored store does.
func (l *WriteLog) Rewind(kept int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes = l.writes[:kept]
}

// Writes is a copy of the log, in the order of the IDs.
func (l *WriteLog) Writes() []Write {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.writes)
}

// change is a write as a watch with some filter should see it.
type change struct {
	write Write
	// seenAs differs from the write's type when the object enters or leaves the filter.
	seenAs EventType
	// carries is the write whose object the event holds: for DELETED, the one before.
	carries Write
}

// identity tells events apart. An object's last state arrives twice: with its write and with its deletion.
type identity struct {
	key     Key
	id      WriteID
	deleted bool
}

func (c change) identity() identity {
	return identity{c.write.Key, c.carries.WriteID, c.seenAs == Deleted}
}
func (e Event) identity() identity { return identity{e.Key, e.WriteID, e.Type == Deleted} }

// changes gives the writes that are visible through the filter, in the order of their IDs.
func changes(writes []Write, filter Filter) []change {
	var seen []change
	visible := map[Key]Write{}
	for _, write := range writes {
		before, was := visible[write.Key]
		is := write.Type != Deleted && filter.admits(write.Object)
		switch {
		case is && was:
			seen = append(seen, change{write, Modified, write})
		case is:
			seen = append(seen, change{write, Added, write})
		case was:
			seen = append(seen, change{write, Deleted, before})
		}
		if is {
			visible[write.Key] = write
		} else {
			delete(visible, write.Key)
		}
	}
	return seen
}

// byKey groups changes per object, and gives the keys in the order of their first change.
func byKey(all []change) ([]Key, map[Key][]change) {
	var keys []Key
	grouped := map[Key][]change{}
	for _, c := range all {
		if grouped[c.write.Key] == nil {
			keys = append(keys, c.write.Key)
		}
		grouped[c.write.Key] = append(grouped[c.write.Key], c)
	}
	return keys, grouped
}
