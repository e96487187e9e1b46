package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	strictjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

const protobufMagic = "k8s\x00"

// frame is an event whose object is still encoded.
type frame struct {
	Type   history.EventType `json:"type"`
	Object json.RawMessage   `json:"object"`
}

// eventReader reads a watch's body.
type eventReader struct {
	nextFrame func() (frame, error)
	decode    func([]byte) (object, error)
	byCluster bool
	// kinds are those that the next event may hold, or empty for any. A typed client takes one and no other.
	kinds []string
}

const (
	metadataKind = "meta.k8s.io/v1 PartialObjectMetadata"
	tableKind    = "meta.k8s.io/v1 Table"
)

// newEventReader reads the answer to a request for the collection in that encoding.
func newEventReader(body io.Reader, contentType string, c Collection, asked Encoding) *eventReader {
	r := &eventReader{nextFrame: jsonFrames(body), decode: jsonObject, byCluster: c.ByCluster}
	switch {
	case strings.HasPrefix(contentType, string(Protobuf)):
		r.nextFrame, r.decode = func() (frame, error) { return protobufFrame(body) }, protobufObject
	case contentType != "" && !strings.HasPrefix(contentType, string(JSON)):
		r.nextFrame = func() (frame, error) {
			return frame{}, fmt.Errorf("%w: client-go cannot read a watch of the type %q", ErrMalformed, shorten(contentType))
		}
	}
	if c.Kind != "" {
		r.kinds = []string{c.Resource.GroupVersion().String() + " " + c.Kind}
		switch asked {
		case Metadata:
			r.kinds = append(r.kinds, metadataKind)
		case Table, TableOrJSON:
			r.kinds = append(r.kinds, tableKind)
		}
	}
	return r
}

// next returns an ERROR event as a *Status. An error that is neither that nor ErrMalformed nor ErrOpaqueRV
// is the end of the connection.
func (r *eventReader) next() (history.Event, error) {
	f, err := r.nextFrame()
	if err != nil {
		return history.Event{}, err
	}
	switch f.Type {
	case history.Added, history.Modified, history.Deleted, history.Bookmark:
	case history.Error:
		var status metav1.Status
		if !decodeStatus(f.Object, &status) {
			return history.Event{}, fmt.Errorf("%w: an ERROR event holds no Status", ErrMalformed)
		}
		return history.Event{}, &Status{Code: int(status.Code), Message: status.Message, InStream: true}
	default:
		return history.Event{}, fmt.Errorf("%w: an event has the type %q", ErrMalformed, shorten(string(f.Type)))
	}
	o, err := r.decode(f.Object)
	if err != nil {
		return history.Event{}, err
	}
	if o.Kind == "" || o.APIVersion == "" {
		return history.Event{}, fmt.Errorf("%w: the object of a %s event has no kind or apiVersion", ErrMalformed, f.Type)
	}
	kind := shorten(o.APIVersion + " " + o.Kind)
	if len(r.kinds) > 0 && !slices.Contains(r.kinds, kind) {
		return history.Event{}, fmt.Errorf("%w: a %s event holds a %q, not a %q", ErrMalformed, f.Type, kind, r.kinds[0])
	}
	r.kinds = append(r.kinds[:0], kind)
	if kind == tableKind {
		if o, err = tableRow(f, o); err != nil {
			return history.Event{}, err
		}
	}
	summary, err := o.summary(r.byCluster)
	end := f.Type == history.Bookmark && o.Metadata.Annotations[metav1.InitialEventsAnnotationKey] == "true"
	return history.Event{Type: f.Type, Object: summary, InitialEventsEnd: end}, err
}

// tableRow gives the object that an event's Table is about. A bookmark needs no row, as the Table has a resourceVersion too.
func tableRow(f frame, table object) (object, error) {
	var content struct {
		Rows []struct {
			Object object `json:"object"`
		} `json:"rows"`
	}
	switch err := unmarshal(f.Object, &content); {
	case err != nil:
		return object{}, err
	case len(content.Rows) > 0:
		return content.Rows[0].Object, nil
	case f.Type == history.Bookmark:
		return table, nil
	}
	return object{}, fmt.Errorf("%w: the Table of a %s event has no row", ErrMalformed, f.Type)
}

func jsonFrames(body io.Reader) func() (frame, error) {
	limited := &limitedReader{Reader: body, max: errEventTooLarge}
	decoder := json.NewDecoder(limited)
	return func() (f frame, err error) {
		limited.read = 0
		var raw json.RawMessage
		if err = decoder.Decode(&raw); err != nil {
			return f, markMalformed(err)
		}
		err = unmarshal(raw, &f)
		return f, err
	}
}

func jsonObject(data []byte) (o object, err error) {
	err = unmarshal(data, &o)
	return o, err
}

// unmarshal minds the case of field names, as client-go does. The decoder's own error may quote the body.
func unmarshal(data []byte, into any) error {
	if strictjson.Unmarshal(data, into) != nil {
		return fmt.Errorf("%w: a field is missing or has the wrong type", ErrMalformed)
	}
	return nil
}

func protobufFrame(body io.Reader) (frame, error) {
	var size uint32
	if err := binary.Read(body, binary.BigEndian, &size); err != nil {
		return frame{}, err
	}
	if size > maxEventBytes {
		return frame{}, errEventTooLarge
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(body, data); err != nil {
		return frame{}, err
	}
	var event metav1.WatchEvent
	if event.Unmarshal(data) != nil {
		return frame{}, fmt.Errorf("%w: not a protobuf watch event", ErrMalformed)
	}
	return frame{history.EventType(event.Type), event.Object.Raw}, nil
}

// protobufObject relies on every built-in type having its metadata in field 1.
func protobufObject(data []byte) (object, error) {
	var partial metav1.PartialObjectMetadata
	envelope, ok := unwrapProtobuf(data)
	if !ok || partial.Unmarshal(envelope.Raw) != nil {
		return object{}, fmt.Errorf("%w: not a protobuf object", ErrMalformed)
	}
	return object{Kind: envelope.Kind, APIVersion: envelope.APIVersion, Metadata: metadataOf(&partial)}, nil
}

func unwrapProtobuf(data []byte) (envelope runtime.Unknown, ok bool) {
	rest, ok := bytes.CutPrefix(data, []byte(protobufMagic))
	ok = ok && envelope.Unmarshal(rest) == nil
	return envelope, ok
}

func decodeStatus(data []byte, status *metav1.Status) bool {
	if envelope, ok := unwrapProtobuf(data); ok {
		return envelope.Kind == "Status" && status.Unmarshal(envelope.Raw) == nil
	}
	return json.Unmarshal(data, status) == nil && status.Kind == "Status"
}

func servedAs(contentType, kind string) Encoding {
	switch {
	case kind == metadataKind:
		return Metadata
	case kind == tableKind:
		return Table
	case strings.HasPrefix(contentType, string(Protobuf)):
		return Protobuf
	}
	return JSON
}
