package clientrun

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// pipeListener has its connections in memory, so that they work in a synctest bubble.
type pipeListener struct {
	connections chan net.Conn
	closed      context.Context
	close       func()
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case connection := <-l.connections:
		return connection, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error {
	l.close()
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case l.connections <- theirs:
		return ours, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func serveInMemory(t *testing.T, handler http.Handler) *rest.Config {
	listener := pipeListener{connections: make(chan net.Conn)}
	listener.closed, listener.close = context.WithCancel(context.Background())
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return &rest.Config{Host: "http://localhost", Dial: listener.dial}
}

// fakeServer takes writes of ConfigMaps, and watches of them. Each change's resourceVersion is its number.
type fakeServer struct {
	mu      sync.Mutex
	exists  map[string]bool
	events  []string
	changed chan struct{}
}

func newFakeServer() http.Handler {
	s, mux := &fakeServer{exists: map[string]bool{}, changed: make(chan struct{})}, http.NewServeMux()
	const collection = "/api/v1/namespaces/{namespace}/configmaps"
	mux.HandleFunc("GET "+collection, s.watch)
	mux.HandleFunc("POST "+collection, s.change)
	mux.HandleFunc(collection+"/{name}", s.change)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	return mux
}

func (s *fakeServer) change(w http.ResponseWriter, r *http.Request) {
	var created struct{ Metadata struct{ Name string } }
	_ = json.NewDecoder(r.Body).Decode(&created)
	name := cmp.Or(r.PathValue("name"), created.Metadata.Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.exists[name] && r.Method != http.MethodPost {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	object := fmt.Sprintf(`{"kind":"ConfigMap","metadata":{"name":%q,"resourceVersion":"%d"}}`, name, len(s.events)+1)
	fmt.Fprint(w, object)
	if r.Method == http.MethodGet {
		return
	}
	change := map[string]string{http.MethodPost: "ADDED", http.MethodPatch: "MODIFIED", http.MethodDelete: "DELETED"}[r.Method]
	s.exists[name], s.events = r.Method != http.MethodDelete, append(s.events, fmt.Sprintf(`{"type":%q,"object":%s}`, change, object))
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *fakeServer) watch(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	for sent, _ := strconv.Atoi(r.FormValue("resourceVersion")); ; {
		s.mu.Lock()
		events, changed := s.events[sent:], s.changed
		s.mu.Unlock()
		for _, event := range events {
			fmt.Fprintln(w, event)
			sent++
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
