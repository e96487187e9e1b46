// Package history holds what was written and what was seen, and the pure checkers that compare the two.
package history

import (
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// RV is a resourceVersion.
type RV uint64

func (rv RV) String() string { return strconv.FormatUint(uint64(rv), 10) }

// WriteID numbers the writes of a log from 1. An object carries the ID of its last write, so an event is matched to
// a write without trusting its resourceVersion.
type WriteID int

// Key names an object. Cluster is set only where a server holds many logical clusters.
type Key struct{ Cluster, Namespace, Name string }

func (k Key) String() string { return path.Join(k.Cluster, k.Namespace, k.Name) }

// Object is all that is kept of an object.
type Object struct {
	Key
	RV      RV
	WriteID WriteID
	// Selected is the label that the label selector asks for.
	Selected bool
	// Payload is a value from outside the metadata, which shows a body that does not belong to its metadata.
	Payload string
}

// EventType is the type of a watch event, or of the event that a write should cause.
type EventType string

// The event types.
const (
	Added    EventType = "ADDED"
	Modified EventType = "MODIFIED"
	Deleted  EventType = "DELETED"
	Bookmark EventType = "BOOKMARK"
	Error    EventType = "ERROR"
)

// Event is a watch event with the time of its arrival.
type Event struct {
	Type EventType
	Object
	// InitialEventsEnd is set on the bookmark that ends a streaming list's initial events.
	InitialEventsEnd bool
	At               time.Time
}

func (e Event) String() string {
	switch {
	case e.InitialEventsEnd:
		return fmt.Sprintf("BOOKMARK at %s (initial-events-end)", e.RV)
	case e.Type == Bookmark:
		return fmt.Sprintf("BOOKMARK at %s", e.RV)
	}
	return fmt.Sprintf("%s %s at %s", e.Type, e.Key, e.RV)
}

// Write is a request that changed an object, or may have.
type Write struct {
	Type EventType
	// Object has no RV for a delete, whose response does not give one, or for a write that was not acknowledged.
	Object
	// Acked is false after an error. Such a write may still have been applied, and is the last to its key.
	Acked          bool
	Sent, Answered time.Time
}

// Snapshot is the answer to a LIST.
type Snapshot struct {
	RV    RV
	Items []Object
	// Sent and Answered enclose the moment at which the server chose the state.
	Sent, Answered time.Time
}

// Filter is the part of a collection that a request asks for. Its zero value is all of it.
type Filter struct {
	Namespace, Name string
	SelectedOnly    bool
}

func (f Filter) admits(o Object) bool {
	return (f.Namespace == "" || f.Namespace == o.Namespace) &&
		(f.Name == "" || f.Name == o.Name) &&
		(!f.SelectedOnly || o.Selected)
}

// OnlyDeletedMissing is in the message of a finding about a watch or an informer that has had all other events.
const OnlyDeletedMissing = "only DELETED events are missing"

// Finding is a violation that a checker found.
type Finding struct {
	Violation report.Violation
	Message   string
	// At is the moment to show, or zero for the end of the record.
	At time.Time
}

func found(code report.Violation, at time.Time, format string, args ...any) *Finding {
	return &Finding{Violation: code, Message: fmt.Sprintf(format, args...), At: at}
}
