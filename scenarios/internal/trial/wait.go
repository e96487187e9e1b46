package trial

import (
	"context"
	"errors"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// CacheWait is how long an API server waits on a cache that is behind, before it gives up or reads from the store.
	CacheWait = 3 * time.Second
	// PromptTimeout is for what must come at once. It is below CacheWait.
	PromptTimeout = 2 * time.Second
	// WaitTimeout is above CacheWait, so that the server's own error is the one reported.
	WaitTimeout = 5 * time.Second
)

// Wait returns true as soon as done does, and false once the server has answered pings for the whole limit.
func (t *T) Wait(limit time.Duration, done func() bool) bool {
	var clk *clock.Clock
	t.locked(func() { clk = t.clock })
	ok, err := clk.Wait(t.ctx, limit, done)
	t.Must(err, "waiting")
	return ok
}

// waitExcludingDelays is Wait for a request, whose time counts from the end of its last delay.
func (t *T) waitExcludingDelays(limit time.Duration, lastDelay func() time.Time, done func() bool) bool {
	for start, left := time.Now(), limit; !t.Wait(left, done); {
		if left = limit - time.Since(lastDelay()); left <= 0 {
			return false
		}
		if time.Since(start) > limit+2*clock.OutageLimit {
			t.Retryf("a request was delayed again and again for %s", Round(time.Since(start)))
		}
	}
	return true
}

// Within runs a request and tells whether it ended within the limit, not counting the time for which it was
// throttled or retried. If not, the request is cancelled. It must not call the methods that end a scenario.
func (t *T) Within(limit time.Duration, request func(context.Context)) bool {
	ctx, cancel := context.WithCancel(t.ctx)
	ctx, trace := wire.WithTrace(ctx)
	ended, end := context.WithCancelCause(context.Background())
	defer func() { cancel(); <-ended.Done() }()
	go func() { end(panics.Catch(func() error { request(ctx); return nil })) }()
	inTime := t.waitExcludingDelays(limit, func() time.Time { return trace.Stats().LastDelay }, func() bool { return ended.Err() != nil })
	if err := context.Cause(ended); errors.Is(err, panics.ErrRecovered) {
		t.Errorf("%v", err)
	}
	return inTime
}

// Sleep pauses the scenario.
func (t *T) Sleep(d time.Duration) { t.Must(clock.Sleep(t.ctx, d), "waiting") }

// Round makes a duration fit for a message.
func Round(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(100 * time.Millisecond)
}
