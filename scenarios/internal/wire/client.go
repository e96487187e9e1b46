// Package wire talks to an API server in plain HTTP and records what comes back. client-go would retry, fall back
// and drop events, and so hide the very faults that are looked for. Only errors that say nothing about LIST and WATCH
// are retried: throttling, gateway errors, broken connections and the responses of a server that is starting.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
)

// requestTimeout is above the API server's own minute, so that its answer is the one reported.
const requestTimeout = 70 * time.Second

// Client is a connection to one API server.
type Client struct {
	config      *rest.Config
	http        *http.Client
	base        *url.URL
	rateLimiter *rate.Limiter
	transport   *transport
	health      *health
	// http1 is set if the client refuses HTTP/2.
	http1 bool
	// once is set if no request is sent again.
	once bool
}

// NewClient connects with the config's credentials, and keeps any path in its host.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 0
	config.DisableCompression = false
	config.UserAgent = "watchmatrix"
	config.WarningHandler = rest.NoWarnings{}
	shared := &transport{connections: newConnectionLimiter()}
	config.Wrap(shared.connections.wrap)
	config.Wrap(shared.wrap)
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the server's address: %w", err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("configuring the connection to %s: %w", base.Redacted(), err)
	}
	c := &Client{config: config, http: client, base: base, rateLimiter: rate.NewLimiter(rate.Inf, 0), transport: shared}
	c.health = &health{probe: c.readiness, prober: semaphore.NewWeighted(1)}
	return c, nil
}

// ConnectionOptions says how a new connection differs from the default one.
type ConnectionOptions struct{ HTTP1, Uncompressed bool }

// NewConnection returns a client on a connection of its own, which a load balancer may route to another server.
// The two share their rate limit, and what they learn of throttling and outages.
func (c *Client) NewConnection(options ConnectionOptions) (_ *Client, err error) {
	other := *c
	other.config = rest.CopyConfig(c.config)
	// client-go shares connections between configs, unless they dial by themselves.
	if other.config.Dial == nil {
		other.config.Dial = (&net.Dialer{Timeout: firstContactLimit}).DialContext
	}
	if other.config.DisableCompression = options.Uncompressed; options.HTTP1 {
		other.config.NextProtos, other.http1 = []string{"http/1.1"}, true
		other.config.Wrap(markHTTP1)
	}
	if other.http, err = rest.HTTPClientFor(other.config); err != nil {
		return nil, fmt.Errorf("configuring another connection to %s: %w", c.base.Redacted(), err)
	}
	return &other, nil
}

// UsedHTTP2 tells whether any response has come over HTTP/2.
func (c *Client) UsedHTTP2() bool { return c.transport.usedHTTP2.Load() }

// WithQPS returns a client on the same connection that sends no more requests in a second.
func (c *Client) WithQPS(perSecond int) *Client {
	limited := *c
	limited.rateLimiter = rate.NewLimiter(rate.Limit(perSecond), perSecond)
	return &limited
}

// WithoutRetries returns a client on the same connection that sends each request once, whatever comes of it.
func (c *Client) WithoutRetries() *Client {
	once := *c
	once.once = true
	return &once
}

// IsWildcard tells whether the address is kcp's /clusters/*, which spans logical clusters.
func (c *Client) IsWildcard() bool {
	return strings.HasSuffix(strings.TrimSuffix(c.base.Path, "/"), "/clusters/*")
}

// Server is a client of the server as a whole, outside any of kcp's logical clusters.
func (c *Client) Server() *Client {
	server, base := *c, *c.base
	base.Path, _, _ = strings.Cut(base.Path, "/clusters/")
	server.base = &base
	return &server
}

// Request is one HTTP request. Its zero method is GET.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Accept string
	// Uncompressed refuses gzip.
	Uncompressed bool
	// Body is sent as JSON; with PATCH, as a merge patch.
	Body any
}

// Describe gives the method, path and query, for evidence.
func (c *Client) Describe(r Request) string {
	return strings.TrimSuffix(r.method()+" "+strings.TrimSuffix(c.base.Path, "/")+r.Path+"?"+r.Query.Encode(), "?")
}

func (r Request) method() string { return cmp.Or(r.Method, http.MethodGet) }

// Do sends the request and decodes the JSON answer into out, unless that is nil.
func (c *Client) Do(ctx context.Context, r Request, out any) error {
	return c.Read(ctx, r, r.into(out))
}

func (r Request) into(out any) func(io.Reader) error {
	return func(body io.Reader) error {
		body = limitResponse(body, r.Path, maxObjectBytes)
		if out == nil {
			_, err := io.Copy(io.Discard, body)
			return err
		}
		return markMalformed(json.NewDecoder(body).Decode(out))
	}
}

// Read sends the request and hands the body of a successful response to read. A retry does both again.
func (c *Client) Read(ctx context.Context, r Request, read func(io.Reader) error) error {
	return c.retry(ctx, r.method(), requestTries, func() error { return c.readOnce(ctx, r, read) })
}

func (c *Client) readOnce(ctx context.Context, r Request, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.openOnce(ctx, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	err = read(response.Body)
	// A gateway may end a body properly when the server behind it has gone.
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return connectionError{err}
	}
	return err
}

// openOnce returns a successful response, or an error that is a *Status if the server answered.
func (c *Client) openOnce(ctx context.Context, r Request) (*http.Response, error) {
	response, err := c.send(ctx, r)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	return nil, c.transport.sanitize(readStatus(response, response.Body))
}

func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	var body bytes.Buffer
	if r.Body != nil {
		if err := json.NewEncoder(&body).Encode(r.Body); err != nil {
			return nil, fmt.Errorf("encoding the body of %s: %w", c.Describe(r), err)
		}
	}
	target := *c.base
	target.Path, target.RawPath = strings.TrimSuffix(target.Path, "/")+r.Path, ""
	target.RawQuery = r.Query.Encode()
	request, err := http.NewRequestWithContext(context.WithValue(ctx, rawRequest{}, true), r.method(), target.String(), &body)
	if err != nil {
		return nil, fmt.Errorf("preparing %s: %w", c.Describe(r), err)
	}
	request.Header.Set("Accept", cmp.Or(r.Accept, string(JSON)))
	if r.Uncompressed {
		request.Header.Set("Accept-Encoding", "identity")
	}
	if r.Method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	} else if r.Body != nil {
		request.Header.Set("Content-Type", string(JSON))
	}
	response, err := c.http.Do(request)
	if status, ok := errors.AsType[*Status](err); ok {
		return nil, status
	}
	return response, err
}
