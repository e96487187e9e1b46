package trial

import (
	"context"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
)

const (
	// Soon is "at once". It is below the 3 s for which an API server waits on a cache that is behind.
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

// Within runs a request and tells whether it ended within the limit. If not, the request is cancelled.
// It must not call the methods that end a scenario.
func (t *T) Within(limit time.Duration, request func(context.Context)) bool {
	ctx, cancel := context.WithCancel(t.ctx)
	ended, end := context.WithCancel(context.Background())
	defer func() { cancel(); <-ended.Done() }()
	go func() { defer end(); request(ctx) }()
	return t.Wait(limit, func() bool { return ended.Err() != nil })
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
