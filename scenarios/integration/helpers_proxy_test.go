package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// fault is what a proxy in front of a real API server does wrong. Its zero value is a faithful HTTP/1.1 proxy.
type fault struct {
	// when limits the fault to some requests.
	when func(*call) bool
	// request may change the query, or answer by itself and return true.
	request func(*call) (answered bool)
	// event passes on, changes or keeps back an event of a watch, in JSON or protobuf.
	event func(*call, event)
	// list changes the answer to a LIST.
	list func(*call, *unstructured.UnstructuredList)
	// lateHeaders sends a watch's headers only with its first event, and noFlush never sends them by itself.
	lateHeaders, noFlush bool
	// compress encodes each write to a watch, which is then declared to be gzip.
	compress func(c *call, data []byte) []byte
	// neverEnds keeps a watch open after the server has closed it.
	neverEnds bool
}

// call is one GET on its way through the proxy.
type call struct {
	*proxy.Call
	query    url.Values
	out      http.ResponseWriter
	noFlush  bool
	compress func(*call, []byte) []byte
	stream   *proxy.Stream
	// protobuf is the last object that came in that encoding.
	protobuf runtime.Object
	// count numbers the events of the call from 1.
	count  int
	kept   *event
	hangUp bool
}

func (c *call) watches() bool  { return c.IsWatch() }
func (c *call) streams() bool  { return c.IsWatchList() }
func (c *call) rv() string     { return c.query.Get("resourceVersion") }
func (c *call) wildcard() bool { return !strings.Contains(c.URL.Path, "/namespaces/") }
func (c *call) fromRV() bool   { return c.watches() && !c.streams() && c.rv() != "" && c.rv() != "0" }

func (c *call) accepts(encoding string) bool {
	return strings.Contains(c.Header.Get("Accept"), encoding)
}

func (c *call) send(events ...event) {
	for _, e := range events {
		_, _ = c.Write(c.stream.Encode(wire.Frame{Type: history.EventType(e.Type), Object: c.encode(e.Object)}))
	}
}

func (c *call) Write(data []byte) (int, error) {
	sent := data
	if c.compress != nil {
		sent = c.compress(c, data)
	}
	_, err := c.out.Write(sent)
	if !c.noFlush {
		_ = http.NewResponseController(c.out).Flush()
	}
	return len(data), err
}

func (c *call) refuse(code int, message string) bool {
	c.Refuse(proxy.WithStatus(metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: message}))
	return true
}

type event struct {
	Type   string                     `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
}

func errorEvent(code int, message string) event {
	return event{"ERROR", &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message,
	}}}
}

func (e event) isBookmark() bool { return e.Type == "BOOKMARK" }
func (e event) endsInitialEvents() bool {
	return e.Object.GetAnnotations()[metav1.InitialEventsAnnotationKey] != ""
}

func (e event) bookmark(annotations map[string]string) event {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(e.Object.GroupVersionKind())
	object.SetResourceVersion(e.Object.GetResourceVersion())
	object.SetAnnotations(annotations)
	return event{"BOOKMARK", object}
}

func shifted(rv string, by int) string {
	number, _ := strconv.Atoi(rv)
	return strconv.Itoa(number + by)
}

// through returns a config that reaches the server through the fault proxy.
func through(t *testing.T, server *rest.Config, f fault) *rest.Config {
	handler, err := proxy.New(server, func(passing *proxy.Call) {
		c, applied := &call{Call: passing, query: passing.Query, out: passing.Out}, f
		if c.Method != http.MethodGet || f.when != nil && !f.when(c) {
			applied = fault{}
		}
		switch {
		case applied.request != nil && applied.request(c):
		case c.watches():
			// These faults write the body themselves, so only they may compress it.
			c.Header.Del("Accept-Encoding")
			c.Watch(func(stream *proxy.Stream) { applied.relayWatch(c, stream) })
		case applied.list != nil && c.IsList():
			c.Header.Del("Accept-Encoding")
			c.Forward(func(response *http.Response) { applied.changeList(c, response) })
		default:
			c.Forward(nil)
		}
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	front := httptest.NewServer(handler)
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return &rest.Config{Host: front.URL, QPS: -1}
}

func (f fault) relayWatch(c *call, stream *proxy.Stream) {
	c.stream, c.noFlush = stream, f.noFlush
	if c.compress = f.compress; c.compress != nil {
		c.out.Header().Set("Content-Encoding", "gzip")
	}
	if !f.lateHeaders {
		stream.Flush()
	}
	for frame := range stream.Events {
		if c.count++; f.event == nil {
			_, _ = c.Write(stream.Encode(frame))
			continue
		}
		e := event{string(frame.Type), &unstructured.Unstructured{}}
		if err := c.decode(frame.Object, e.Object); err != nil {
			panic(err)
		}
		if f.event(c, e); c.hangUp {
			break
		}
	}
	if f.neverEnds {
		<-stream.ClientGone
	}
}

func (f fault) changeList(c *call, response *http.Response) {
	if response.StatusCode != http.StatusOK {
		return
	}
	data, _ := io.ReadAll(response.Body)
	_ = response.Body.Close()
	var list unstructured.UnstructuredList
	if c.decode(data, &list) == nil {
		f.list(c, &list)
		data = c.encode(&list)
	}
	response.Header.Del("Content-Length")
	response.Body = io.NopCloser(bytes.NewReader(data))
}

// decode reads JSON or protobuf, so that a fault need not know which it meets.
func (c *call) decode(data []byte, into json.Unmarshaler) error {
	if bytes.HasPrefix(data, []byte("k8s\x00")) {
		typed, kind, err := protobufCodec().Decode(data, nil, nil)
		if err != nil {
			return err
		}
		typed.GetObjectKind().SetGroupVersionKind(*kind)
		c.protobuf = typed
		data, _ = json.Marshal(typed)
	}
	return into.UnmarshalJSON(data)
}

// encode gives an object the encoding and the Go type of the last one decoded, whatever kind a fault has made it claim.
func (c *call) encode(object runtime.Object) []byte {
	data, _ := json.Marshal(object)
	if c.protobuf == nil {
		return data
	}
	typed, _ := reflect.New(reflect.TypeOf(c.protobuf).Elem()).Interface().(runtime.Object)
	if object.GetObjectKind().GroupVersionKind().Kind == "Status" {
		typed = &metav1.Status{}
	}
	_ = json.Unmarshal(data, typed)
	data, _ = runtime.Encode(protobufCodec(), typed)
	return data
}

//nolint:gochecknoglobals // it never changes, and is too slow to make for each event
var protobufCodec = sync.OnceValue(func() *protobuf.Serializer {
	types := runtime.NewScheme()
	utilruntime.Must(errors.Join(scheme.AddToScheme(types), metav1.AddMetaToScheme(types)))
	return protobuf.NewSerializer(types, types)
})
