// Package wire talks to an API server in plain HTTP and records what comes back. client-go would retry,
// fall back and drop events, and so hide the very faults that are looked for.
package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
)

const (
	// warmUp bounds the wait for a cache that answers 429 while it fills.
	warmUp = 30 * time.Second
	// requestTimeout is above the API server's own minute, so that its answer is the one reported.
	requestTimeout = 70 * time.Second
	maxBodyBytes   = 256 << 20
	maxStatusBytes = 64 << 10
	maxMessage     = 400
)

// Client is a connection to one API server.
type Client struct {
	config *rest.Config
	http   *http.Client
	base   *url.URL
	pace   *rate.Limiter
}

// NewClient connects with the config's credentials, and keeps any path in its host.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 0
	config.UserAgent = "watchmatrix"
	config.WarningHandler = rest.NoWarnings{}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the server's address: %w", err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection to %s: %w", base.Redacted(), err)
	}
	return &Client{config: config, http: client, base: base, pace: rate.NewLimiter(rate.Inf, 0)}, nil
}

// Paced returns a client on the same connection that sends no more requests in a second.
func (c *Client) Paced(perSecond int) *Client {
	paced := *c
	paced.pace = rate.NewLimiter(rate.Limit(perSecond), perSecond)
	return &paced
}

// AcrossClusters tells whether the address is one of kcp's wildcards.
func (c *Client) AcrossClusters() bool {
	return strings.HasSuffix(strings.TrimSuffix(c.base.Path, "/"), "/clusters/*")
}

// Server is a client of the server as a whole, outside any of kcp's logical clusters.
func (c *Client) Server() *Client {
	server, base := *c, *c.base
	base.Path, _, _ = strings.Cut(base.Path, "/clusters/")
	server.base = &base
	return &server
}

// Discovery is client-go's discovery client on the same connection.
func (c *Client) Discovery(timeout time.Duration) (*discovery.DiscoveryClient, error) {
	bounded := *c.http
	bounded.Timeout = timeout
	return discovery.NewDiscoveryClientForConfigAndClient(c.config, &bounded)
}

// Ping is a control request. It reaches etcd if the user may read it, and a refusal is an answer too.
func (c *Client) Ping(ctx context.Context) error {
	err := c.Do(ctx, Request{Path: "/api/v1/namespaces/default"}, nil)
	switch Code(err) {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed:
		return nil
	}
	if c.AcrossClusters() && Code(err) != 0 {
		return nil
	}
	return err
}

// Request is one HTTP request. Its zero method is GET.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Accept string
	// Body is sent as JSON; with PATCH, as a merge patch.
	Body any
}

// Describe gives the method, path and query, for evidence.
func (c *Client) Describe(r Request) string {
	return strings.TrimSuffix(r.method()+" "+strings.TrimSuffix(c.base.Path, "/")+r.Path+"?"+r.Query.Encode(), "?")
}

func (r Request) method() string {
	if r.Method == "" {
		return http.MethodGet
	}
	return r.Method
}

// Do sends the request and decodes the JSON answer into out, unless that is nil.
func (c *Client) Do(ctx context.Context, r Request, out any) error {
	return c.Read(ctx, r, func(body io.Reader) error {
		if out == nil {
			_, err := io.Copy(io.Discard, body)
			return err
		}
		return classify(json.NewDecoder(body).Decode(out))
	})
}

// Read sends the request and hands the body of a successful answer to read.
func (c *Client) Read(ctx context.Context, r Request, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.open(ctx, r, func(bool) {})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return read(io.LimitReader(response.Body, maxBodyBytes))
}

// open returns a successful response, or an error that is a *Status if the server answered.
// It waits for its turn and waits out 429, and tells held when such a wait begins and ends.
func (c *Client) open(ctx context.Context, r Request, held func(bool)) (*http.Response, error) {
	start := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		held(true)
		if err := c.pace.Wait(ctx); err != nil {
			return nil, err
		}
		held(false)
		response, err := c.send(ctx, r)
		if err != nil {
			return nil, err
		}
		if response.StatusCode/100 == 2 {
			return response, nil
		}
		status := readStatus(response)
		if status.Code != http.StatusTooManyRequests || time.Since(start) > warmUp {
			return nil, status
		}
		held(true)
		if err := control.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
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
	request, err := http.NewRequestWithContext(ctx, r.method(), target.String(), &body)
	if err != nil {
		return nil, fmt.Errorf("preparing %s: %w", c.Describe(r), err)
	}
	request.Header.Set("Accept", string(JSON))
	if r.Accept != "" {
		request.Header.Set("Accept", r.Accept)
	}
	if r.Method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	} else if r.Body != nil {
		request.Header.Set("Content-Type", string(JSON))
	}
	return c.http.Do(request)
}

// Status is an error that the server sent, as an HTTP status or as an ERROR event.
type Status struct {
	Code     int
	Message  string
	InStream bool
}

func (s *Status) Error() string {
	if s.InStream {
		return fmt.Sprintf("ERROR %d %q", s.Code, s.Message)
	}
	return fmt.Sprintf("HTTP %d %q", s.Code, s.Message)
}

// TooLarge tells whether the server's cache failed to reach a resource version.
func (s *Status) TooLarge() bool {
	return strings.Contains(strings.ToLower(s.Message), "too large resource version")
}

// Code is the status code in err, or zero if the server sent none.
func Code(err error) int {
	if status, ok := errors.AsType[*Status](err); ok {
		return status.Code
	}
	return 0
}

// readStatus keeps only the message of a Status. Any other body, such as a proxy's page, may echo credentials.
func readStatus(response *http.Response) *Status {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxStatusBytes))
	var status metav1.Status
	if !decodeStatus(body, &status) || status.Message == "" {
		status.Message = http.StatusText(response.StatusCode)
	}
	return (&Status{Code: response.StatusCode, Message: status.Message}).fitToShow(response)
}

// WithoutPage does the same for an error of client-go, which quotes such a body.
func WithoutPage(err error) error {
	if failed, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsUnexpectedServerError(err) {
		code := int(failed.Status().Code)
		return &Status{Code: code, Message: http.StatusText(code)}
	}
	return err
}

// fitToShow shortens the message, and takes out the request's credential in case the server quoted it.
func (s *Status) fitToShow(response *http.Response) *Status {
	if response.Request != nil {
		if _, credential, _ := strings.Cut(response.Request.Header.Get("Authorization"), " "); credential != "" {
			s.Message = strings.ReplaceAll(s.Message, credential, "[redacted]")
		}
	}
	s.Message = shorten(s.Message)
	return s
}

func shorten(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage], "") + "…"
}
