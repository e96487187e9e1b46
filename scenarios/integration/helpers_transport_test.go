package integration

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

// transportFault stands between a session and a real server. It answers a request itself, or has forward do so.
type transportFault func(r *http.Request, forward func() (*http.Response, error)) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (m transportFault) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context()) // the fault may change it
		return m(r, func() (*http.Response, error) { return next.RoundTrip(r) })
	})
}

func (m transportFault) before(server *rest.Config) scenarios.Target {
	config := rest.CopyConfig(server)
	config.Wrap(m.wrap)
	return scenarios.Target{Config: config}
}

func (m transportFault) when(match func(*http.Request) bool) transportFault {
	return func(r *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		if match(r) {
			return m(r, forward)
		}
		return forward()
	}
}

// at limits the transportFault to those of the matching requests whose number, from 1, is picked.
func (m transportFault) at(pick func(int32) bool, match func(*http.Request) bool) transportFault {
	var count atomic.Int32
	return m.when(func(r *http.Request) bool { return match(r) && pick(count.Add(1)) })
}

func first(n int32) bool      { return n == 1 }
func everyOther(n int32) bool { return n%2 == 1 }

// asks matches the requests whose method, path and query hold all the words.
func asks(words ...string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(r.Method+" "+r.URL.RequestURI(), word) })
	}
}

func answers(code int, message, retryAfter string) transportFault {
	return func(r *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
		body := fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"message":%q}`, code, message)
		header := http.Header{"Content-Type": {"application/json"}}
		if retryAfter != "" {
			header.Set("Retry-After", retryAfter)
		}
		return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
	}
}
