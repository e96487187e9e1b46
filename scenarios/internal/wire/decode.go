package wire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// MaxEventBytes is client-go's limit too, and ten times the largest object that etcd takes by default.
const MaxEventBytes = 16 << 20

const protobufMagic = "k8s\x00"

var errEventTooLarge = fmt.Errorf("%w: an event is larger than %d MiB", ErrMalformed, MaxEventBytes>>20)

// frame is an event whose object is still encoded.
type frame struct {
	Type   history.EventType
	Object json.RawMessage
}

// eventReader reads a watch's body.
type eventReader struct {
	nextFrame func() (frame, error)
	decode    func([]byte) (object, error)
	byCluster bool
	// kind is that of the first event. A typed client cannot take another.
	kind string
}

func newEventReader(body io.Reader, contentType string, byCluster bool) *eventReader {
	if strings.HasPrefix(contentType, string(Protobuf)) {
		return &eventReader{nextFrame: func() (frame, error) { return protobufFrame(body) }, decode: protobufObject, byCluster: byCluster}
	}
	return &eventReader{nextFrame: jsonFrames(body), decode: jsonObject, byCluster: byCluster}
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
	if r.kind = cmp.Or(r.kind, kind); kind != r.kind {
		return history.Event{}, fmt.Errorf("%w: a %s event holds a %q, after events that held a %q", ErrMalformed, f.Type, kind, r.kind)
	}
	summary, err := o.summary(r.byCluster)
	marker := f.Type == history.Bookmark && o.Metadata.Annotations[metav1.InitialEventsAnnotationKey] == "true"
	return history.Event{Type: f.Type, Object: summary, EndMarker: marker}, err
}

func jsonFrames(body io.Reader) func() (frame, error) {
	limited := &io.LimitedReader{R: body}
	decoder := json.NewDecoder(limited)
	return func() (f frame, err error) {
		limited.N = MaxEventBytes
		if err = decoder.Decode(&f); err != nil && limited.N == 0 {
			return f, errEventTooLarge
		}
		return f, classify(err)
	}
}

func jsonObject(data []byte) (o object, err error) {
	err = json.Unmarshal(data, &o)
	return o, classify(err)
}

func protobufFrame(body io.Reader) (frame, error) {
	var size uint32
	if err := binary.Read(body, binary.BigEndian, &size); err != nil {
		return frame{}, err
	}
	if size > MaxEventBytes {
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
