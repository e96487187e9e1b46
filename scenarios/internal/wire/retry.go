package wire

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

const (
	// throttleLimit bounds the wait for a watch cache that answers 429 while it initializes.
	throttleLimit = 30 * time.Second
	// requestTries take about 3 s while the server is ready.
	requestTries             = 7
	firstBackoff, maxBackoff = 50 * time.Millisecond, time.Second
)

// retry is the one retry policy for requests. It calls try until the result is one that a verdict may rest on, and
// returns the error that persists. Except after a 429, it waits for the server to be ready before it tries again.
func (c *Client) retry(ctx context.Context, method string, maxTries int, try func() error) error {
	if c.once {
		return try()
	}
	trace := traceOf(ctx)
	var throttledSince time.Time
	failures, checkedReady := 0, false
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		if err := c.awaitRateLimit(ctx); err != nil {
			return err
		}
		sent := time.Now()
		err := try()
		code, delay := Code(err), backoff
		switch {
		case err == nil:
			c.health.hasAnswered.Store(true)
			return nil
		case ctx.Err() != nil:
			return err
		case code == http.StatusTooManyRequests:
			if throttledSince.IsZero() {
				throttledSince = sent
			}
			if time.Since(throttledSince) > throttleLimit {
				return err
			}
		// A 500 for a read is under test. For a write it is not.
		case IsTransient(err), method != http.MethodGet && code >= http.StatusInternalServerError:
			if failures++; failures == maxTries {
				return err
			}
			trace.countRetry(err)
		// A server that is starting has not loaded its users, RBAC rules or CRDs yet.
		case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusNotFound:
			if checkedReady || code == http.StatusNotFound && c.health.wasReadyAt(sent) {
				return err
			}
			delay = 0
		default:
			return err
		}
		if delay = max(delay, retryAfterIn(err)); delay > clock.OutageLimit {
			return err
		}
		checkedReady = code != http.StatusTooManyRequests
		waitErr := trace.delay(func() error {
			if err := clock.Sleep(ctx, delay); err != nil || !checkedReady {
				return err
			}
			return c.health.Await(ctx)
		})
		if waitErr != nil {
			return fmt.Errorf("%s; then %w", err.Error(), waitErr)
		}
	}
}

// awaitRateLimit waits out the server's Retry-After and the client's own QPS, before the request's timeout starts.
func (c *Client) awaitRateLimit(ctx context.Context) error {
	for {
		if err := c.transport.awaitRetryAfter(ctx); err != nil {
			return err
		}
		if !c.rateLimiter.Allow() {
			if err := traceOf(ctx).delay(func() error { return c.rateLimiter.Wait(ctx) }); err != nil {
				return err
			}
		}
		if left, _ := c.transport.retryAfter(); left <= 0 {
			return nil
		}
	}
}
