package wire

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// With the long-lived watches, and the connections that a proxy has yet to close, these stay under 40.
	// A default Apache has 150 workers.
	maxWatches, maxRequests = 16, 5
	// WatchLifetime is the timeout of a watch that would otherwise outlast its use by minutes.
	WatchLifetime = 20 * time.Second
)

// connectionLimiter bounds the requests that a proxy holds for us, where each ties up a connection or a worker that others need.
// It counts as the proxy does: haproxy and Apache do not notice that we have hung up on a quiet watch, and hold it
// until the server ends it.
type connectionLimiter struct {
	enabled atomic.Bool
	// behindLimitedProxy is set once the default connection has turned out to lead to such a proxy.
	behindLimitedProxy atomic.Bool
	watches, requests  *semaphore.Weighted
}

func newConnectionLimiter() *connectionLimiter {
	return &connectionLimiter{watches: semaphore.NewWeighted(maxWatches), requests: semaphore.NewWeighted(maxRequests)}
}

// The keys that mark a request's context.
type (
	forcedHTTP1    struct{}
	longLivedWatch struct{}
	healthProbe    struct{}
)

// LimitConnections is for a cluster that has other users. It holds for every client that is derived from this one.
func (c *Client) LimitConnections() { c.transport.connections.enabled.Store(true) }

// ConnectionsLimited tells whether the client's requests wait for one of a few connections.
func (c *Client) ConnectionsLimited() bool { return c.transport.connections.applies(c.http1) }

// AwaitFreeConnections returns once a scenario can open all its watches without a wait between them.
func (c *Client) AwaitFreeConnections(ctx context.Context) error {
	const free = 3 * maxWatches / 4
	if err := c.transport.connections.watches.Acquire(ctx, free); err != nil {
		return context.Cause(ctx)
	}
	c.transport.connections.watches.Release(free)
	return nil
}

func (l *connectionLimiter) applies(http1 bool) bool {
	return l.enabled.Load() && (http1 || l.behindLimitedProxy.Load())
}

func markHTTP1(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		return next.RoundTrip(request.WithContext(context.WithValue(request.Context(), forcedHTTP1{}, true)))
	})
}

func (l *connectionLimiter) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		ctx := request.Context()
		http1 := ctx.Value(forcedHTTP1{}) != nil
		if !l.applies(http1) || ctx.Value(healthProbe{}) != nil {
			response, err := next.RoundTrip(request)
			// Apache gives a worker to each stream of HTTP/2 too, and only a few to one connection.
			if err == nil && !http1 && (response.ProtoMajor == 1 || strings.HasPrefix(response.Header.Get("Server"), "Apache")) {
				l.behindLimitedProxy.Store(true)
			}
			return response, err
		}
		request = request.Clone(ctx)
		// A connection that is kept for later counts too.
		request.Close = true
		switch {
		case ctx.Value(longLivedWatch{}) != nil:
			return next.RoundTrip(request)
		case isWatch(request):
			return sendLimited(next, request, l.watches, boundWatch(request))
		}
		return sendLimited(next, request, l.requests, 0)
	})
}

// boundWatch makes the server end the watch soon, and tells after how long. An informer asks for 5 to 10 minutes.
func boundWatch(request *http.Request) time.Duration {
	query := request.URL.Query()
	if seconds, err := strconv.Atoi(query.Get("timeoutSeconds")); err == nil && request.Context().Value(rawRequest{}) != nil {
		return time.Duration(seconds) * time.Second
	}
	query.Set("timeoutSeconds", strconv.Itoa(int(WatchLifetime.Seconds())))
	request.URL.RawQuery = query.Encode()
	return WatchLifetime
}

// sendLimited takes a slot until the answer has ended. If we hang up first, the slot is free once the server's timeout has passed.
func sendLimited(next http.RoundTripper, request *http.Request, slots *semaphore.Weighted, timeout time.Duration) (*http.Response, error) {
	ctx := request.Context()
	if !slots.TryAcquire(1) {
		if err := traceOf(ctx).delay(func() error { return slots.Acquire(ctx, 1) }); err != nil {
			return nil, err
		}
	}
	release := sync.OnceFunc(func() { slots.Release(1) })
	response, err := next.RoundTrip(request)
	end := time.Now().Add(timeout)
	hangUp := func() { time.AfterFunc(time.Until(end), release) }
	switch {
	case err != nil && ctx.Err() != nil:
		hangUp()
	case err != nil:
		release()
	case response.StatusCode != http.StatusOK:
		response.Body = &releasingBody{response.Body, release, release}
	default:
		response.Body = &releasingBody{response.Body, release, hangUp}
	}
	return response, err
}

// releasingBody reports whether the server or we ended a response.
type releasingBody struct {
	io.ReadCloser
	ended, closed func()
}

func (b *releasingBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if errors.Is(err, io.EOF) {
		b.ended()
	}
	return n, err
}

func (b *releasingBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
