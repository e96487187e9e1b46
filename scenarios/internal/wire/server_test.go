package wire

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// inBubble runs a subtest on a fake clock.
func inBubble(t *testing.T, name string, test func(*testing.T, Gomega)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, NewWithT(t)) })
	})
}

// fakeServer is an API server in memory. It is ready, unless all is set and says otherwise.
type fakeServer struct {
	// script answers the requests that are no probes, in turn. The last entry answers all further ones.
	script []roundTripper
	// all may answer any request first. It passes with a nil response and a nil error.
	all roundTripper

	mu       sync.Mutex
	requests []string
}

func serve(script ...roundTripper) *fakeServer { return &fakeServer{script: script} }

func (s *fakeServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.all != nil {
		if response, err := s.all(r); response != nil || err != nil {
			return response, err
		}
	}
	if r.Context().Value(healthProbe{}) != nil {
		return ok("{}")(r)
	}
	s.mu.Lock()
	next := s.script[min(len(s.requests), len(s.script)-1)]
	s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
	s.mu.Unlock()
	return next(r)
}

func (s *fakeServer) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func (s *fakeServer) client(g Gomega) *Client {
	client, err := NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: s})
	g.Expect(err).NotTo(HaveOccurred())
	return client
}

func (s *fakeServer) things(g Gomega) Collection {
	return Collection{Client: s.client(g), Resource: schema.GroupVersionResource{Version: "v1", Resource: "things"}}
}

func respond(r *http.Request, code int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {string(JSON)}}, Body: io.NopCloser(body), Request: r}
}

func ok(body string) roundTripper {
	return func(r *http.Request) (*http.Response, error) {
		return respond(r, http.StatusOK, strings.NewReader(body)), nil
	}
}

// breaksAfter resets the connection after the body.
func breaksAfter(body string) roundTripper {
	return func(r *http.Request) (*http.Response, error) {
		return respond(r, http.StatusOK, io.MultiReader(strings.NewReader(body), iotest.ErrReader(syscall.ECONNRESET))), nil
	}
}

// staysOpen sends nothing until the client hangs up.
func staysOpen(r *http.Request) (*http.Response, error) {
	reader, writer := io.Pipe()
	go func() {
		<-r.Context().Done()
		writer.CloseWithError(r.Context().Err())
	}()
	return respond(r, http.StatusOK, reader), nil
}

func status(code int) roundTripper { return statusWith(code, "", "") }

func statusWith(code int, message, retryAfter string) roundTripper {
	return func(r *http.Request) (*http.Response, error) {
		response := respond(r, code, strings.NewReader(fmt.Sprintf(`{"kind":"Status","code":%d,"message":%q}`, code, message)))
		response.Header.Set("Retry-After", retryAfter)
		return response, nil
	}
}

func refuses(*http.Request) (*http.Response, error) { return nil, syscall.ECONNREFUSED }

// during answers the requests whose path starts with the prefix, for a time from now on.
func during(d time.Duration, prefix string, answer roundTripper) roundTripper {
	end := time.Now().Add(d)
	return func(r *http.Request) (*http.Response, error) {
		if time.Now().Before(end) && strings.HasPrefix(r.URL.Path, prefix) {
			return answer(r)
		}
		return nil, nil
	}
}

func about(d time.Duration) OmegaMatcher { return BeNumerically("~", d, time.Second) }
