package trial

import (
	"context"
	"errors"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// CacheWait is how long an API server waits on a cache that is behind, before it gives up or reads from the store.
	CacheWait = 3 * time.Second
	// Soon is "at once". It is below that.
	Soon = 2 * time.Second
	// Patience is above those 3 s, so that the server's own answer is the one reported.
	Patience = 5 * time.Second
)

// Wait returns true as soon as done does, and false once the server has answered control requests for the whole limit.
func (t *T) Wait(limit time.Duration, done func() bool) bool {
	var clock *control.Clock
	t.locked(func() { clock = t.clock })
	ok, err := clock.Wait(t.ctx, limit, done)
	t.Must(err, "waiting")
	return ok
}

// waitUnheld is Wait for a request, whose time counts from the last moment at which it was held up.
func (t *T) waitUnheld(limit time.Duration, held func() time.Time, done func() bool) bool {
	for start, left := time.Now(), limit; !t.Wait(left, done); {
		if left = limit - time.Since(held()); left <= 0 {
			return false
		}
		if time.Since(start) > limit+2*control.OutageLimit {
			t.Againf("a request was held up again and again for %s", Round(time.Since(start)))
		}
	}
	return true
}

// Within runs a request and tells whether it ended within the limit, not counting the time for which it was
// throttled or disturbed. If not, the request is cancelled. It must not call the methods that end a scenario.
func (t *T) Within(limit time.Duration, request func(context.Context)) bool {
	ctx, cancel := context.WithCancel(t.ctx)
	ctx, trace := wire.WithTrace(ctx)
	ended, end := context.WithCancelCause(context.Background())
	defer func() { cancel(); <-ended.Done() }()
	go func() { end(control.Safely(func() error { request(ctx); return nil })) }()
	inTime := t.waitUnheld(limit, func() time.Time { return trace.Account().Held }, func() bool { return ended.Err() != nil })
	if err := context.Cause(ended); errors.Is(err, control.ErrPanic) {
		t.Errorf("%v", err)
	}
	return inTime
}

// Sleep pauses the scenario.
func (t *T) Sleep(d time.Duration) { t.Must(control.Sleep(t.ctx, d), "waiting") }

// Round makes a duration fit for a message.
func Round(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(100 * time.Millisecond)
}
