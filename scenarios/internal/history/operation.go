package history

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Verb is what an operation asks for.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
	Get    Verb = "get"
	List   Verb = "list"
)

// Writes tells whether the verb changes an object.
func (v Verb) Writes() bool { return v != Get && v != List }

// Response is what became of an operation.
type Response string

// The responses.
const (
	Succeeded Response = "succeeded"
	NotFound  Response = "not found"
	Conflict  Response = "conflict"
	// Unknown is any other error, or none at all. Such a write may have taken effect, at any time after it was sent.
	Unknown Response = "no answer"
)

// Freshness is what a LIST asks of the state that it gets.
type Freshness string

// The kinds of freshness.
const (
	Consistent   Freshness = "consistent"
	AnyState     Freshness = "at any resourceVersion"
	NotOlderThan Freshness = "not older than"
	Exact        Freshness = "exactly at"
)

// Operation is one request of one of many concurrent clients, which may all write the same objects.
type Operation struct {
	Server string
	Verb   Verb
	Name   string `json:",omitempty"`
	// Write identifies a create or an update. Over is the write that an update or a delete demands to find.
	Write, Over WriteID `json:",omitempty"`
	// Freshness and At are a LIST's.
	Freshness Freshness `json:",omitempty"`
	At        RV        `json:",omitempty"`

	Sent, Answered time.Time
	Response       Response
	// RV is that of the object or the list. Objects are the one that was stored or found, or those that were listed.
	RV      RV       `json:",omitempty"`
	Objects []Object `json:",omitempty"`
}

func (o Operation) String() string { return o.about(o.Name) }

// about words the operation as far as it concerns one object.
func (o Operation) about(name string) string {
	request := fmt.Sprintf("%s %s", o.Verb, o.Name)
	if o.Verb == List {
		request = strings.TrimSuffix(fmt.Sprintf("list (%s %s", o.Freshness, o.At), " 0") + ")"
	}
	response := string(o.Response)
	switch found, exists := o.find(name); {
	case o.Response != Succeeded || o.Verb == Delete:
	case o.Verb.Writes():
		response = "stored at " + o.RV.String()
	case exists:
		response = fmt.Sprintf("%s as stored at %s", name, found.RV)
	case name != "":
		response = "no " + name
	default:
		response = fmt.Sprintf("%d objects at %s", len(o.Objects), o.RV)
	}
	return fmt.Sprintf("%s at %s: %s, after %s", request, o.Server, response, o.Answered.Sub(o.Sent).Round(time.Millisecond))
}

func (o Operation) find(name string) (Object, bool) {
	if i := slices.IndexFunc(o.Objects, func(object Object) bool { return object.Name == name }); i >= 0 {
		return o.Objects[i], true
	}
	return Object{}, false
}

// Contradiction is a finding, with the fewest operations and events that show it.
type Contradiction struct {
	Finding
	Evidence []Entry
	// InStore is set if it was seen at the store itself.
	InStore bool
}

// Entry is one of them.
type Entry struct {
	At    time.Time
	Write bool
	Text  string
}

func (o Operation) entry(name string) Entry { return Entry{o.Sent, o.Verb.Writes(), o.about(name)} }
