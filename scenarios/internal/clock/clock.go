// Package clock measures time that counts only while a server answers, which tells a stalled watch from a starved
// machine. While a scenario waits, the clock pings the same server with small requests, and advances with
// each answer.
package clock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/panics"
)

const (
	// pingInterval is the pause between pings, and what each answered one counts for.
	pingInterval = 250 * time.Millisecond
	// maxLag is the delay that marks the machine as starved. It is well under the 3 s after which an API server gives up on its cache.
	maxLag = 750 * time.Millisecond
	// grace is how far past its limit a wait goes on for want of answers.
	grace       = 20 * time.Second
	pingTimeout = 10 * time.Second
	// maxFailedPings in a row mean that the server is down.
	maxFailedPings = 12
	fastestPoll    = 2 * time.Millisecond
	slowestPoll    = 25 * time.Millisecond
	// OutageLimit is how long a server that is down, not ready or throttling is waited for.
	OutageLimit = 90 * time.Second
)

// ErrThrottled is the error of a ping that the server rejected, or asked not to be sent yet.
// Time stands still meanwhile.
var ErrThrottled = errors.New("throttled")

// Server is one that may restart by itself, as a live cluster's does.
type Server interface {
	// Await returns once the server is ready, or with an error once an outage has lasted too long.
	Await(ctx context.Context) error
	// DownSince tells whether the server has been seen down or not ready since then.
	DownSince(then time.Time) bool
}

// ErrUnanswered means that nothing can be said about a wait, as the pings went unanswered too.
var ErrUnanswered = errors.New("other requests were not answered either, so the server is down or the machine is starved")

// Clock measures waits. Concurrent waits share its pings.
type Clock struct {
	ping   func(context.Context) error
	server Server

	mu        sync.Mutex
	answered  int
	throttled int
	failures  int
	lastErr   error
	// pingSent is when the ping in flight was sent, and pingEnded when the last one ended.
	pingSent, pingEnded time.Time
	lagged              time.Time
}

// New returns a clock that advances each time that ping succeeds.
func New(ping func(context.Context) error) *Clock { return &Clock{ping: ping} }

// WithServer names the server that the pings go to, so that its outages are waited out.
func (c *Clock) WithServer(server Server) *Clock {
	c.server = server
	return c
}

// Wait returns true as soon as done does, and false once the server has been responsive for the whole limit.
func (c *Clock) Wait(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	start := time.Now()
	c.mu.Lock()
	firstAnswered, firstThrottled := c.answered, c.throttled
	c.failures = 0
	c.mu.Unlock()
	for pause := fastestPoll; !done(); pause = min(2*pause, slowestPoll) {
		asleep := time.Now()
		if err := Sleep(ctx, pause); err != nil {
			return false, err
		}
		answered, throttled, err := c.advance(ctx, start, time.Since(asleep))
		waited := time.Since(start)
		switch {
		case err != nil:
			return false, fmt.Errorf("%w: %w", ErrUnanswered, err)
		case waited >= limit && time.Duration(answered-firstAnswered)*pingInterval >= limit:
			return done(), nil
		case waited > 2*limit+grace+min(time.Duration(throttled-firstThrottled)*pingInterval, OutageLimit):
			return false, ErrUnanswered
		}
	}
	return true, nil
}

// advance sends the next ping if one is due, and returns how many have been answered and throttled.
func (c *Clock) advance(ctx context.Context, waitingSince time.Time, slept time.Duration) (answered, throttled int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slept > maxLag {
		c.lagged = time.Now()
	}
	if c.failures >= maxFailedPings {
		return c.answered, c.throttled, c.lastErr
	}
	if c.pingSent.IsZero() && time.Since(c.pingEnded) >= pingInterval && time.Since(waitingSince) >= pingInterval {
		c.pingSent = time.Now()
		// The request may outlast this wait, whose end must not look like a failure of the server.
		go c.sendPing(context.WithoutCancel(ctx))
	}
	return c.answered, c.throttled, nil
}

func (c *Clock) sendPing(ctx context.Context) {
	err := c.Ping(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	throttled := errors.Is(err, ErrThrottled)
	if err != nil && !throttled || time.Since(c.pingSent) > maxLag {
		c.lagged = time.Now()
	}
	c.pingSent, c.pingEnded, c.lastErr = time.Time{}, time.Now(), err
	switch {
	case throttled:
		c.throttled++
	case err != nil:
		c.failures++
	default:
		c.answered, c.failures = c.answered+1, 0
	}
}

// Ping sends the clock's ping once, whether or not anything waits.
func (c *Clock) Ping(ctx context.Context) error { return Ping(ctx, c.ping) }

// Ping sends a small request, which has no reason to take long.
func Ping(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pingTimeout, fmt.Errorf("no answer in %s", pingTimeout))
	defer cancel()
	err := panics.Catch(func() error { return request(ctx) })
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}

// AwaitServer returns an error if the server does not answer, and an outage is not about to end.
func (c *Clock) AwaitServer(ctx context.Context) error {
	if c.server != nil {
		return c.server.Await(ctx)
	}
	if err := c.Ping(ctx); !errors.Is(err, ErrThrottled) {
		return err
	}
	return nil
}

// DownSince tells whether the server has had an outage since then.
func (c *Clock) DownSince(then time.Time) bool { return c.server != nil && c.server.DownSince(then) }

// StarvedSince tells whether a ping, or this process itself, has lagged since then.
func (c *Clock) StarvedSince(then time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lagged.After(then) || !c.pingSent.IsZero() && time.Since(c.pingSent) > maxLag
}

// Sleep pauses, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
