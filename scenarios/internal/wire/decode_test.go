package wire

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

const (
	addedEvent  = `{"type":"ADDED","object":{"kind":"A","apiVersion":"v1","metadata":{"name":"a","resourceVersion":"7"},"data":{"watchmatrix":"1"}}}`
	markerEvent = `{"type":"BOOKMARK","object":{"kind":"A","apiVersion":"v1","metadata":{"resourceVersion":"8","annotations":{"k8s.io/initial-events-end":"true"}}}}`
	errorEvent  = `{"type":"ERROR","object":{"kind":"Status","code":410,"message":"too old"}}`
)

func readAll(body io.Reader, encoding Encoding) (events []history.Event, err error) {
	reader := newEventReader(body, string(encoding), Collection{Kind: "A", Resource: schema.GroupVersionResource{Version: "v1"}}, encoding)
	for {
		event, err := reader.next()
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
}

func TestEventsAreRead(t *testing.T) {
	g := NewWithT(t)
	events, err := readAll(strings.NewReader(addedEvent+"\n"+markerEvent+errorEvent), JSON)
	g.Expect(events).To(Equal([]history.Event{
		{Type: history.Added, Object: history.Object{Key: history.Key{Name: "a"}, RV: 7, Payload: "1"}},
		{Type: history.Bookmark, Object: history.Object{RV: 8}, InitialEventsEnd: true},
	}))
	g.Expect(err).To(Equal(&Status{Code: 410, Message: "too old", InStream: true}))
}

func TestBadStreams(t *testing.T) {
	for name, c := range map[string]struct {
		body     string
		encoding Encoding
		want     error
	}{
		"cut off":                   {addedEvent[:40], JSON, io.ErrUnexpectedEOF},
		"not JSON":                  {"<html>secret", JSON, ErrMalformed},
		"an unknown type":           {`{"type":"CHANGED"}`, JSON, ErrMalformed},
		"no kind":                   {strings.Replace(addedEvent, `"kind":"A",`, "", 1), JSON, ErrMalformed},
		"another kind":              {strings.Replace(addedEvent, `"A"`, `"B"`, 1), JSON, ErrMalformed},
		"capital letters":           {strings.Replace(addedEvent, `"type"`, `"Type"`, 1), JSON, ErrMalformed},
		"plain text":                {addedEvent, "text/plain", ErrMalformed},
		"no resourceVersion":        {strings.Replace(addedEvent, `"7"`, `""`, 1), JSON, ErrMalformed},
		"an opaque resourceVersion": {strings.Replace(addedEvent, `"7"`, `"secret"`, 1), JSON, ErrOpaqueRV},
		"an ERROR of no Status":     {`{"type":"ERROR","object":"secret"}`, JSON, ErrMalformed},
		"a huge event":              {`{"type":"` + strings.Repeat("x", maxEventBytes), JSON, errEventTooLarge},
		"a huge frame":              {"\x7f\x00\x00\x00", Protobuf, errEventTooLarge},
		"not protobuf":              {"\x00\x00\x00\x01\xff", Protobuf, ErrMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readAll(strings.NewReader(c.body), c.encoding)
			NewWithT(t).Expect(err).To(And(MatchError(c.want), Not(MatchError(ContainSubstring("secret")))))
		})
	}
}

func TestAnAnswerDoesNotEchoTheCredential(t *testing.T) {
	for _, body := range []string{`{"kind":"Status","message":"bad token s3cret"}`, "<html>Authorization: Bearer s3cret"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusUnauthorized) }))
		defer server.Close()
		client, err := NewClient(&rest.Config{Host: server.URL, BearerToken: "s3cret"})
		g := NewWithT(t)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(client.AwaitReachable(t.Context())).To(MatchError(And(HavePrefix("HTTP 401"), Not(ContainSubstring("s3cret")))))
	}
}

func FuzzEventReader(f *testing.F) {
	f.Add([]byte(addedEvent+markerEvent+errorEvent), false)
	f.Add([]byte("\x00\x00\x00\x22\x0a\x05ADDED\x12\x19\x0a\x17k8s\x00\x0a\x07\x0a\x02v1\x12\x01A\x12\x08\x0a\x06\x0a\x01a\x32\x017"), true)
	f.Fuzz(func(t *testing.T, body []byte, protobuf bool) {
		encoding := JSON
		if protobuf {
			encoding = Protobuf
		}
		events, err := readAll(bytes.NewReader(body), encoding)
		for _, known := range []error{io.EOF, io.ErrUnexpectedEOF, ErrMalformed, ErrOpaqueRV} {
			if errors.Is(err, known) {
				err = nil
			}
		}
		if _, isStatus := errors.AsType[*Status](err); err != nil && !isStatus {
			t.Fatalf("%v would be taken for a broken connection", err)
		}
		for _, event := range events {
			if event.Type == history.Error || event.InitialEventsEnd && event.Type != history.Bookmark {
				t.Fatalf("read %+v", event)
			}
		}
	})
}
