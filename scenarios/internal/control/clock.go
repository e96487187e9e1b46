// Package control tells a stalled server from a starved machine. While a scenario waits, small control
// requests go to the same server, and time counts only as they are answered.
package control

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// beat is the pause between control requests, and what each answered one counts for.
	beat = 250 * time.Millisecond
	// lag marks the machine as starved. It is well under the 3 s after which an API server gives up on its cache.
	lag = 750 * time.Millisecond
	// grace is how far past its limit a wait goes on for want of answers.
	grace       = 20 * time.Second
	pingTimeout = 10 * time.Second
	// failedPings in a row mean that the server is gone.
	failedPings = 12
	fastestPoll = 2 * time.Millisecond
	slowestPoll = 25 * time.Millisecond
	// OutageLimit is how long a server that is away, not ready or throttling is waited for.
	OutageLimit = 90 * time.Second
)

// ErrThrottled is the error of a control request that the server turned away, or asked not to be sent yet.
// Time stands still meanwhile.
var ErrThrottled = errors.New("throttled")

// Server is one that may restart by itself, as a live cluster's does.
type Server interface {
	// Await returns once the server is ready, or with an error once an outage has lasted too long.
	Await(ctx context.Context) error
	// DownSince tells whether the server has been seen away or not ready since then.
	DownSince(then time.Time) bool
}

// ErrUnanswered means that nothing can be said about a wait, as the control requests went unanswered too.
var ErrUnanswered = errors.New("control requests were not answered either, so the server is down or the machine is starved")

// Clock measures waits. Concurrent waits share its control requests.
type Clock struct {
	ping   func(context.Context) error
	server Server

	mu        sync.Mutex
	beats     int
	throttled int
	failures  int
	lastErr   error
	// pinging is when the request in flight was sent; rested is when the last one ended.
	pinging, rested time.Time
	lagged          time.Time
}

// NewClock returns a clock whose control request is ping.
func NewClock(ping func(context.Context) error) *Clock { return &Clock{ping: ping} }

// Of names the server that the control requests go to, so that its outages are waited out.
func (c *Clock) Of(server Server) *Clock {
	c.server = server
	return c
}

// Wait returns true as soon as done does, and false once the server has been responsive for the whole limit.
func (c *Clock) Wait(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	start := time.Now()
	c.mu.Lock()
	firstBeat, firstThrottled := c.beats, c.throttled
	c.failures = 0
	c.mu.Unlock()
	for pause := fastestPoll; !done(); pause = min(2*pause, slowestPoll) {
		asleep := time.Now()
		if err := Sleep(ctx, pause); err != nil {
			return false, err
		}
		beats, throttled, err := c.advance(ctx, start, time.Since(asleep))
		waited := time.Since(start)
		switch {
		case err != nil:
			return false, fmt.Errorf("%w: %w", ErrUnanswered, err)
		case waited >= limit && time.Duration(beats-firstBeat)*beat >= limit:
			return done(), nil
		case waited > 2*limit+grace+min(time.Duration(throttled-firstThrottled)*beat, OutageLimit):
			return false, ErrUnanswered
		}
	}
	return true, nil
}

// advance sends the next control request if one is due, and returns how many have been answered and throttled.
func (c *Clock) advance(ctx context.Context, waitingSince time.Time, slept time.Duration) (beats, throttled int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slept > lag {
		c.lagged = time.Now()
	}
	if c.failures >= failedPings {
		return c.beats, c.throttled, c.lastErr
	}
	if c.pinging.IsZero() && time.Since(c.rested) >= beat && time.Since(waitingSince) >= beat {
		c.pinging = time.Now()
		// The request may outlast this wait, whose end must not look like a failure of the server.
		go c.beat(context.WithoutCancel(ctx))
	}
	return c.beats, c.throttled, nil
}

func (c *Clock) beat(ctx context.Context) {
	err := c.Ping(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	throttled := errors.Is(err, ErrThrottled)
	if err != nil && !throttled || time.Since(c.pinging) > lag {
		c.lagged = time.Now()
	}
	c.pinging, c.rested, c.lastErr = time.Time{}, time.Now(), err
	switch {
	case throttled:
		c.throttled++
	case err != nil:
		c.failures++
	default:
		c.beats, c.failures = c.beats+1, 0
	}
}

// Ping sends one control request.
func (c *Clock) Ping(ctx context.Context) error { return Bounded(ctx, c.ping) }

// Bounded sends a small request, which has no reason to take long.
func Bounded(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pingTimeout, fmt.Errorf("no answer in %s", pingTimeout))
	defer cancel()
	err := Safely(func() error { return request(ctx) })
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

// StarvedSince tells whether a control request, or this process itself, has lagged since then.
func (c *Clock) StarvedSince(then time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lagged.After(then) || !c.pinging.IsZero() && time.Since(c.pinging) > lag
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

// Lingering returns a context that ends a little after its parent. A write that is on its way can then
// arrive, and cannot race with the clean-up.
func Lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })
	return lingering, func() { stop(); cancel() }
}
