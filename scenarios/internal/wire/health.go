package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

const (
	probeInterval = 250 * time.Millisecond
	// firstContactLimit is the wait for a server that has never answered, whose address may simply be wrong. One that is
	// starting accepts connections some seconds before it answers.
	firstContactLimit = 20 * time.Second
	// quickestRestart is less than any API server takes from its end to its first answer.
	quickestRestart = time.Second
)

// ErrUnavailable means that an outage has lasted too long to be waited out.
var ErrUnavailable = errors.New("the API server has not served")

// errUnready means that the server answers, but says that it is not ready.
var errUnready = errors.New("the API server is not ready")

// health tracks whether the server is up and ready. It probes only when a request gives reason to.
type health struct {
	probe  func(context.Context) error
	prober *semaphore.Weighted
	// hasAnswered is set once the server has answered.
	hasAnswered atomic.Bool

	mu                    sync.Mutex
	probeSent, probeEnded time.Time
	err                   error
	// failingSince is when the present outage began, and unreadySince when the server first answered in it.
	failingSince, unreadySince time.Time
	// lastDown is the last moment of any outage.
	lastDown time.Time
}

// check gives the result of a probe that was sent after the call. Concurrent callers share one.
func (h *health) check(ctx context.Context) error {
	called := time.Now()
	if h.prober.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer h.prober.Release(1)
	if h.probeSent.After(called) {
		return h.err
	}
	if err := clock.Sleep(ctx, time.Until(h.probeEnded.Add(probeInterval))); err != nil {
		return err
	}
	sent := time.Now()
	err := clock.Ping(ctx, h.probe)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	h.record(sent, err)
	return err
}

func (h *health) record(sent time.Time, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, wasDown := time.Now(), h.isDown()
	h.probeSent, h.probeEnded, h.err = sent, now, err
	unready := errors.Is(err, errUnready)
	switch {
	case err == nil:
		h.failingSince, h.unreadySince = time.Time{}, time.Time{}
	case h.failingSince.IsZero():
		h.failingSince = sent
	}
	if unready && h.unreadySince.IsZero() {
		h.unreadySince = sent
	}
	if wasDown || h.isDown() {
		h.lastDown = now
	}
}

func (h *health) isDown() bool {
	return h.err != nil && !errors.Is(h.err, clock.ErrThrottled) && !h.staysUnready()
}

// staysUnready tells an unhealthy server, which is judged as it is, from one that is starting.
func (h *health) staysUnready() bool {
	return errors.Is(h.err, errUnready) && h.probeEnded.Sub(h.unreadySince) > clock.OutageLimit
}

// Await implements clock.Server.
func (h *health) Await(ctx context.Context) error { return h.await(ctx, false) }

func (h *health) await(ctx context.Context, anyAnswer bool) error {
	for {
		err := h.check(ctx)
		h.mu.Lock()
		unhealthy, downFor := h.staysUnready(), time.Since(h.failingSince)
		h.mu.Unlock()
		switch {
		case err == nil, unhealthy, anyAnswer && h.hasAnswered.Load():
			return nil
		case ctx.Err() != nil, errors.Is(err, panics.ErrRecovered):
			return err
		case errors.Is(err, errUnready):
		case !h.hasAnswered.Load() && !errors.Is(err, clock.ErrThrottled) && (downFor >= firstContactLimit || !IsTransient(err)):
			return err
		case downFor > clock.OutageLimit:
			return fmt.Errorf("%w for %s: %s", ErrUnavailable, downFor.Round(time.Second), err.Error())
		}
	}
}

// DownSince implements clock.Server.
func (h *health) DownSince(then time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastDown.After(then)
}

// wasReadyAt tells whether a request that was sent then, and has just been answered, met a server that was ready.
func (h *health) wasReadyAt(sent time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err == nil && h.probeEnded.Before(sent) && time.Since(h.probeSent) < quickestRestart
}

// Clock returns a clock that pings the server, and knows of its outages.
func (c *Client) Clock() *clock.Clock { return clock.New(c.Ping).WithServer(c.health) }

// Ping is the small request of a clock. If it fails, a readiness probe takes its place, so that an outage is noticed.
func (c *Client) Ping(ctx context.Context) error {
	err := c.ping(ctx)
	if err != nil && !errors.Is(err, clock.ErrThrottled) {
		return c.health.check(ctx)
	}
	return err
}

// AwaitReachable waits for the server to answer, ready or not.
func (c *Client) AwaitReachable(ctx context.Context) error { return c.health.await(ctx, true) }

// AwaitReady waits out an outage, and says why the server is still not ready.
func (c *Client) AwaitReady(ctx context.Context) error {
	if err := c.health.Await(ctx); err != nil {
		return err
	}
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	if c.health.staysUnready() {
		return c.health.err
	}
	return nil
}

// ping reaches etcd if the user may read it, and a refusal is an answer too.
func (c *Client) ping(ctx context.Context) error {
	err := c.probe(ctx, "/api/v1/namespaces/default")
	switch code := Code(err); code {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed:
		return nil
	default:
		if c.IsWildcard() && code != 0 && !IsTransient(err) {
			return nil
		}
	}
	return err
}

// readiness takes a server for ready if it hides /readyz and serves discovery, which every user may read once
// the server has loaded its RBAC rules.
func (c *Client) readiness(ctx context.Context) error {
	if err := c.ping(ctx); err != nil {
		return err
	}
	c.health.hasAnswered.Store(true)
	server := c
	if c.IsWildcard() {
		server = c.Server()
	}
	err := server.probe(ctx, "/readyz")
	if hidden(err) {
		if denied := c.probe(ctx, "/api"); Code(denied) == http.StatusForbidden {
			return fmt.Errorf("%w, or this user may not read /api: %s", errUnready, denied.Error())
		} else if denied != nil && Code(denied)/100 != 4 {
			return denied
		}
		// The RBAC rules may have been loaded just now.
		if err = server.probe(ctx, "/readyz"); hidden(err) {
			return nil
		}
	}
	if Code(err) != 0 {
		return fmt.Errorf("%w: /readyz gives %s", errUnready, err.Error())
	}
	return err
}

// hidden tells whether a path is kept from this user, by the server or by a gateway before it.
func hidden(err error) bool { return Code(err)/100 == 4 || IsRedirect(err) }

// probe bypasses all waits and limits. Its failure threshold is two, as one lost request is no outage.
func (c *Client) probe(ctx context.Context, path string) error {
	if left, throttle := c.transport.retryAfter(); left > 0 {
		return fmt.Errorf("%w: %s", clock.ErrThrottled, throttle.Error())
	}
	// It is no part of the request that gave reason for it.
	ctx, _ = WithTrace(context.WithValue(ctx, healthProbe{}, true))
	request := Request{Path: path}
	err := c.readOnce(ctx, request, request.into(nil))
	if left, _ := c.transport.retryAfter(); IsTransient(err) && left <= 0 {
		err = c.readOnce(ctx, request, request.into(nil))
	}
	if Code(err) == http.StatusTooManyRequests {
		return fmt.Errorf("%w: %s", clock.ErrThrottled, err.Error())
	}
	return err
}
