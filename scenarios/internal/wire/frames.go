package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/fxamacker/cbor/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// CBOR is what client-go asks for once that is allowed. A watch comes as application/cbor-seq.
const CBOR Encoding = "application/cbor"

const (
	// cborMagic is the tag with which Kubernetes begins all that it writes in CBOR.
	cborMagic = "\xd9\xd9\xf7"
	// LengthBytes is the size of the length before each event of a watch in protobuf.
	LengthBytes = 4
)

// Frame is an event on its way to someone else, with its object as the server encoded it.
type Frame struct {
	Type   history.EventType
	Object []byte
	// Encoded is the whole event as it came, before any compression. It is nil for one that no server sent.
	Encoded []byte
	// More is set if the next event came together with this one, and EndsMember if a gzip member ended with it.
	More, EndsMember bool
}

// EncodingOf gives JSON, Protobuf or CBOR for a Content-Type.
func EncodingOf(contentType string) (Encoding, bool) {
	for _, encoding := range []Encoding{JSON, Protobuf, CBOR} {
		if strings.HasPrefix(contentType, string(encoding)) {
			return encoding, true
		}
	}
	return "", false
}

// CutFrames takes the whole events from the start of a watch's body. The rest is the beginning of the next.
func CutFrames(data []byte, encoding Encoding) (frames []Frame, rest []byte, err error) {
	for {
		f, size, err := firstFrame(data, encoding)
		switch incomplete := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
		case incomplete && len(data) > maxEventBytes:
			return frames, data, errEventTooLarge
		case incomplete:
			return frames, data, nil
		case err != nil:
			return frames, data, err
		}
		frames, data = append(frames, Frame{Type: f.Type, Object: f.Object, Encoded: data[:size:size]}), data[size:]
	}
}

func firstFrame(data []byte, encoding Encoding) (f frame, size int, err error) {
	switch encoding {
	case Protobuf:
		body := bytes.NewReader(data)
		f, err = protobufFrame(body)
		return f, len(data) - body.Len(), err
	case CBOR:
		var item cbor.RawMessage
		rest, err := cbor.UnmarshalFirst(data, &item)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return f, 0, err
		}
		var event metav1.WatchEvent
		if err != nil || direct.Unmarshal(item, &event) != nil {
			return f, 0, fmt.Errorf("%w: not a CBOR watch event", ErrMalformed)
		}
		return frame{history.EventType(event.Type), event.Object.Raw}, len(data) - len(rest), nil
	}
	// Servers write an event a line, and many clients count on that.
	line, rest, whole := bytes.Cut(bytes.TrimLeft(data, " \t\r\n"), []byte("\n"))
	if !whole {
		return f, 0, io.ErrUnexpectedEOF
	}
	err = unmarshal(line, &f)
	return f, len(data) - len(rest), err
}

// Encode gives the event as it is written in an HTTP body.
func (f Frame) Encode(encoding Encoding) []byte {
	// Neither encoder can fail on an object that is in its encoding already.
	event := &metav1.WatchEvent{Type: string(f.Type), Object: runtime.RawExtension{Raw: f.Object}}
	switch {
	case f.Encoded != nil:
		return f.Encoded
	case encoding == Protobuf:
		message, _ := event.Marshal()
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
	case encoding == CBOR:
		item, _ := direct.Marshal(event)
		return append([]byte(cborMagic), item...)
	}
	return fmt.Appendf(nil, "{\"type\":%q,\"object\":%s}\n", f.Type, f.Object)
}

// Summary gives the event's type, name and resourceVersion, as far as they can be read, and an ERROR's status.
func (f Frame) Summary() (history.Event, *Status) {
	data := f.Object
	if value := new(any); bytes.HasPrefix(data, []byte(cborMagic)) && direct.Unmarshal(data, value) == nil {
		data, _ = json.Marshal(value)
	}
	if f.Type == history.Error {
		var status metav1.Status
		decodeStatus(data, &status)
		return history.Event{Type: f.Type}, &Status{Code: int(status.Code), Message: shorten(status.Message), InStream: true}
	}
	o, err := protobufObject(data)
	if err != nil {
		o, _ = jsonObject(data)
	}
	rv, _ := ParseRV(o.Metadata.ResourceVersion)
	return history.Event{
		Type: f.Type, Object: history.Object{Key: history.Key{Name: o.Metadata.Name}, RV: rv},
		InitialEventsEnd: o.Metadata.Annotations[metav1.InitialEventsAnnotationKey] == "true",
	}, nil
}
