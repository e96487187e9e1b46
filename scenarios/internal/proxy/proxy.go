// Package proxy is the fault proxy. It stands in front of a real API server and hands each request to a function, which
// passes it on, answers it as a server or a gateway in trouble would, or takes a watch apart event by event.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
)

// New returns a handler that lets handle deal with each request. The server is reached with the config's credentials.
func New(server *rest.Config, handle func(*Call)) (http.Handler, error) {
	address, _, err := rest.DefaultServerUrlFor(server)
	if err != nil {
		return nil, fmt.Errorf("reading the server's address: %w", err)
	}
	// An answer is compressed only if the client asks for that.
	server = rest.CopyConfig(server)
	server.DisableCompression = true
	transport, err := rest.TransportFor(server)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection to %s: %w", address.Redacted(), err)
	}
	// HTTP/2 has no upgrades, and Go steps down by itself only for WebSocket, not for SPDY.
	server.NextProtos = []string{"http/1.1"}
	upgrading, err := rest.TransportFor(server)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection to %s in HTTP/1.1: %w", address.Redacted(), err)
	}
	to := &upstream{address: address, plain: transport, upgrading: upgrading}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(&Call{Request: r, Query: r.URL.Query(), RequestInfo: parseRequestInfo(r.URL.Path), Out: w, server: to})
	}), nil
}

// upstream is the server behind the proxy.
type upstream struct {
	address          *url.URL
	plain, upgrading http.RoundTripper
}

func (u *upstream) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Header.Get("Upgrade") != "" {
		return u.upgrading.RoundTrip(request)
	}
	return u.plain.RoundTrip(request)
}

// Forward passes the request on, and the answer back. inspect, unless nil, may read or change that answer first.
func (c *Call) Forward(inspect func(*http.Response)) {
	c.roundTrip(c.Request, func(response *http.Response) (answered bool) {
		if inspect != nil {
			inspect(response)
		}
		return false
	})
}

var errAnswered = errors.New("the client has its answer already")

// roundTrip passes the server's answer back, unless intercept has answered the client itself.
func (c *Call) roundTrip(request *http.Request, intercept func(*http.Response) (answered bool)) {
	(&httputil.ReverseProxy{
		Transport: c.server,
		Rewrite:   c.rewrite,
		ModifyResponse: func(response *http.Response) error {
			if intercept(response) {
				return errAnswered
			}
			// Go would guess one for an answer that has none.
			c.Out.Header()["Content-Type"] = nil
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if !errors.Is(err, errAnswered) {
				c.Drop()
			}
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}).ServeHTTP(c.Out, request)
}

// rewrite keeps the client's spelling of the path and the query, and the headers that a ReverseProxy would take away.
func (c *Call) rewrite(r *httputil.ProxyRequest) {
	target := *c.server.address
	target.RawPath = strings.TrimSuffix(target.EscapedPath(), "/") + c.URL.EscapedPath()
	target.Path, target.RawQuery = strings.TrimSuffix(target.Path, "/")+c.URL.Path, c.URL.RawQuery
	if changed := c.Query.Encode(); changed != c.URL.Query().Encode() {
		target.RawQuery = changed
	}
	r.Out.URL, r.Out.Host, r.Out.RequestURI = &target, "", ""
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := r.In.Header[name]; sent {
			r.Out.Header[name] = values
		}
	}
}

// Drop breaks off the answer, wherever it has got to. It does not return.
func (c *Call) Drop() { panic(http.ErrAbortHandler) }

// Reset is Drop for the whole connection, which over HTTP/2 takes the client's other requests with it.
func (c *Call) Reset() {
	if connection, ok := c.Context().Value(connectionKey{}).(net.Conn); ok {
		reset(connection)
	}
	c.Drop()
}

type connectionKey struct{}

func withConnection(ctx context.Context, connection net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, connection)
}
