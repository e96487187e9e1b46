package clientcheck

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// TextAnnotation holds text that changes with each write, and has characters of several bytes.
const TextAnnotation = "watchmatrix.io/text"

// State is objects by name: those that exist, or those in a program's cache.
type State map[string]Content

// Content is what is compared of an object. A program may print a part of one, so any field may be zero.
type Content struct {
	RV         history.RV
	Text, Data digest
}

type digest [sha256.Size]byte

// UnmarshalJSON keeps a digest of a string, which may be a megabyte long. Any other value leaves it zero.
func (d *digest) UnmarshalJSON(data []byte) error {
	var text *string
	if json.Unmarshal(data, &text) == nil && text != nil {
		*d = sha256.Sum256([]byte(*text))
	}
	return nil
}

// Object reads an object in JSON, as a server sends it or a program prints it.
type Object struct {
	Kind     string
	Metadata struct {
		Name, Namespace, ResourceVersion string
		// SnakeRV is how Python's models spell it.
		SnakeRV     string `json:"resource_version"`
		Annotations map[string]digest
	}
	Data json.RawMessage
}

// Content gives what is compared.
func (o Object) Content() Content {
	rv, _ := strconv.ParseUint(cmp.Or(o.Metadata.ResourceVersion, o.Metadata.SnakeRV), 10, 64)
	var data map[string]digest
	_ = json.Unmarshal(o.Data, &data) // in a type of the user's, it may have any shape
	return Content{RV: history.RV(rv), Text: o.Metadata.Annotations[TextAnnotation], Data: data[wire.PayloadKey]}
}

// Event is a line that a program prints.
type Event struct {
	Type   history.EventType
	Object Object
}

// ParseEvent tells an event from a line of the program's log.
func ParseEvent(line []byte) (event Event, ok bool) {
	changes := []history.EventType{history.Added, history.Modified, history.Deleted}
	ok = json.Unmarshal(line, &event) == nil && slices.Contains(changes, event.Type) && event.Object.Metadata.Name != ""
	return event, ok
}

// Apply changes the state as the event says.
func (s State) Apply(event Event) {
	if event.Type == history.Deleted {
		delete(s, event.Object.Metadata.Name)
	} else {
		s[event.Object.Metadata.Name] = event.Object.Content()
	}
}

// WrongCache compares what a program has printed with what was written. The cached resourceVersion may be the later one,
// as a controller writes too.
func WrongCache(cached, written State) *history.Finding {
	wrong := func(format string, args ...any) *history.Finding {
		return found(violation.WrongBelief, time.Time{}, format, args...)
	}
	for _, name := range slices.Sorted(maps.Keys(cached)) {
		if _, exists := written[name]; !exists {
			return wrong("its cache still has %s, which was deleted", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		want := written[name]
		switch got, known := cached[name]; {
		case !known:
			return wrong("its cache lacks %s, which exists", name)
		case got.RV != 0 && got.RV < want.RV:
			return wrong("its cache has %s at resourceVersion %s, and missed the change at %s", name, got.RV, want.RV)
		case differ(got.Text, want.Text), differ(got.Data, want.Data):
			return wrong("what its cache has in %s is not what was last written there", name)
		}
	}
	return nil
}

func differ(a, b digest) bool { return a != digest{} && b != digest{} && a != b }
