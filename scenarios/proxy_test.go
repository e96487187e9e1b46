package scenarios_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
)

// fault is what a proxy in front of a real API server does wrong. Its zero value is a faithful HTTP/1.1 proxy.
type fault struct {
	// when limits the fault to some requests.
	when func(*call) bool
	// request may change the query, or answer by itself and return true.
	request func(*call) (answered bool)
	// event passes on, changes or keeps back an event of a JSON watch.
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
	*http.Request
	query    url.Values
	out      http.ResponseWriter
	noFlush  bool
	compress func(*call, []byte) []byte
	// count numbers the events of the call from 1.
	count  int
	kept   *event
	hangUp bool
}

func (c *call) watches() bool  { return c.query.Has("watch") }
func (c *call) streams() bool  { return c.query.Has("sendInitialEvents") }
func (c *call) rv() string     { return c.query.Get("resourceVersion") }
func (c *call) wildcard() bool { return !strings.Contains(c.URL.Path, "/namespaces/") }
func (c *call) fromRV() bool   { return c.watches() && !c.streams() && c.rv() != "" && c.rv() != "0" }

func (c *call) accepts(encoding string) bool {
	return strings.Contains(c.Header.Get("Accept"), encoding)
}

func (c *call) send(events ...event) {
	for _, e := range events {
		_ = json.NewEncoder(c).Encode(e)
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
	c.out.Header().Set("Content-Type", "application/json")
	c.out.WriteHeader(code)
	_ = json.NewEncoder(c.out).Encode(errorEvent(code, message).Object)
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
func (e event) isMarker() bool {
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

// through returns a config that reaches the server through a proxy with the fault.
func through(t *testing.T, server *rest.Config, f fault) *rest.Config {
	upstream, err := rest.TransportFor(server)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	address, err := url.Parse(server.Host)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, applied := &call{Request: r, query: r.URL.Query(), out: w}, f
		if r.Method != http.MethodGet || f.when != nil && !f.when(c) {
			applied = fault{}
		}
		if applied.request == nil || !applied.request(c) {
			applied.forward(c, upstream, address)
		}
	}))
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return &rest.Config{Host: proxy.URL, QPS: -1}
}

func (f fault) forward(c *call, upstream http.RoundTripper, address *url.URL) {
	request := c.Clone(c.Context())
	request.RequestURI, request.URL.Scheme, request.URL.Host = "", address.Scheme, address.Host
	request.URL.RawQuery = c.query.Encode()
	request.Header.Del("Accept-Encoding")
	response, err := upstream.RoundTrip(request)
	if err != nil {
		c.refuse(http.StatusBadGateway, err.Error())
		return
	}
	defer response.Body.Close()
	c.out.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	switch {
	case response.StatusCode != http.StatusOK:
		c.out.WriteHeader(response.StatusCode)
		_, _ = io.Copy(c.out, response.Body)
	case c.watches():
		f.relayWatch(c, response.Body)
	default:
		f.relayList(c, response.Body)
	}
}

func (f fault) relayWatch(c *call, body io.Reader) {
	if c.compress = f.compress; c.compress != nil {
		c.out.Header().Set("Content-Encoding", "gzip")
	}
	if c.noFlush = f.noFlush; !f.lateHeaders {
		_ = http.NewResponseController(c.out).Flush()
	}
	if f.event == nil || c.accepts("protobuf") {
		_, _ = io.Copy(c, body)
	}
	for events := json.NewDecoder(body); !c.hangUp; {
		var e event
		if events.Decode(&e) != nil {
			break
		}
		c.count++
		f.event(c, e)
	}
	if f.neverEnds {
		<-c.Context().Done()
	}
}

func (f fault) relayList(c *call, body io.Reader) {
	data, _ := io.ReadAll(body)
	var list unstructured.UnstructuredList
	if f.list != nil && bytes.Contains(data, []byte(`"items"`)) && list.UnmarshalJSON(data) == nil {
		f.list(c, &list)
		data, _ = list.MarshalJSON()
	}
	_, _ = c.out.Write(data)
}
