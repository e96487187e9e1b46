package wire

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
)

const (
	// warmUp bounds the wait for a cache that answers 429 while it fills.
	warmUp = 30 * time.Second
	// tries of a request that is disturbed while the server is ready take about 3 s.
	tries                    = 7
	firstPause, longestPause = 50 * time.Millisecond, time.Second
)

// persist tries a request until its answer is one that a verdict may rest on. It waits out throttling, a
// gateway's refusals, broken connections and restarts, and returns the error of whichever lasts.
func (c *Client) persist(ctx context.Context, method string, try func() error) error {
	trace := traceOf(ctx)
	var throttled time.Time
	failures, wasReady := 0, false
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if err := c.awaitTurn(ctx); err != nil {
			return err
		}
		sent := time.Now()
		err := try()
		code, rest := Code(err), pause
		switch {
		case err == nil:
			c.health.met.Store(true)
			return nil
		case ctx.Err() != nil:
			return err
		case code == http.StatusTooManyRequests:
			if throttled.IsZero() {
				throttled = sent
			}
			if time.Since(throttled) > warmUp {
				return err
			}
		case Disturbed(err), method != http.MethodGet && code >= http.StatusInternalServerError:
			if failures++; failures == tries {
				return err
			}
			trace.resend(err)
		// A server that is starting knows no users, rights or CRDs yet.
		case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusNotFound:
			if wasReady || code == http.StatusNotFound && c.health.vouches(sent) {
				return err
			}
			rest = 0
		default:
			return err
		}
		if rest = max(rest, retryAfterIn(err)); rest > control.OutageLimit {
			return err
		}
		wasReady = code != http.StatusTooManyRequests
		gone := trace.hold(func() error {
			if err := control.Sleep(ctx, rest); err != nil || !wasReady {
				return err
			}
			return c.health.Await(ctx)
		})
		if gone != nil {
			return fmt.Errorf("%s; then %w", err.Error(), gone)
		}
	}
}

func (c *Client) awaitTurn(ctx context.Context) error {
	for {
		if err := c.link.awaitQuietEnd(ctx); err != nil {
			return err
		}
		if !c.pace.Allow() {
			if err := traceOf(ctx).hold(func() error { return c.pace.Wait(ctx) }); err != nil {
				return err
			}
		}
		if left, _ := c.link.quiet(); left <= 0 {
			return nil
		}
	}
}
