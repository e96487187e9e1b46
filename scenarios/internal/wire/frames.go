package wire

import (
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Frame is an event on its way to someone else, with its object as the server encoded it.
type Frame struct {
	Type   history.EventType
	Object []byte
}

// Frames returns a function that reads the next event of a watch's body, or nil for an encoding that it cannot read.
func Frames(body io.Reader, contentType string) func() (Frame, error) {
	var next func() (frame, error)
	switch {
	case strings.HasPrefix(contentType, string(Protobuf)):
		next = func() (frame, error) { return protobufFrame(body) }
	case strings.HasPrefix(contentType, string(JSON)):
		next = jsonFrames(body)
	default:
		return nil
	}
	return func() (Frame, error) {
		f, err := next()
		return Frame{f.Type, f.Object}, err
	}
}

// Summary gives the event's type, name and resource version, as far as they can be read, and an ERROR's status.
func (f Frame) Summary() (history.Event, *Status) {
	if f.Type == history.Error {
		var status metav1.Status
		decodeStatus(f.Object, &status)
		return history.Event{Type: f.Type}, &Status{Code: int(status.Code), Message: shorten(status.Message), InStream: true}
	}
	o, err := protobufObject(f.Object)
	if err != nil {
		o, _ = jsonObject(f.Object)
	}
	rv, _ := ParseRV(o.Metadata.ResourceVersion)
	return history.Event{
		Type: f.Type, Object: history.Object{Key: history.Key{Name: o.Metadata.Name}, RV: rv},
		EndMarker: o.Metadata.Annotations[metav1.InitialEventsAnnotationKey] == "true",
	}, nil
}
