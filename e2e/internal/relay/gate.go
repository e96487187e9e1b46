package relay

import (
	"context"
	"sync"
	"time"
)

// Gate controls one direction of any number of connections. The zero value is open.
type Gate struct {
	mu sync.Mutex
	// heldAfter, unless zero, is the moment after which what arrives is held.
	heldAfter time.Time
	delay     time.Duration
	cut       bool
	queued    int
	// changed is closed at the next change.
	changed chan struct{}
}

// Hold holds what arrives from now on.
func (g *Gate) Hold() { g.HoldAfter(time.Now()) }

// HoldAfter holds what arrives after that moment, and lets all else pass. A later call with a later moment so
// releases a part of what is held.
func (g *Gate) HoldAfter(moment time.Time) { g.change(func() { g.heldAfter = moment }) }

// Delay lets everything pass that much later than it arrives.
func (g *Gate) Delay(by time.Duration) { g.change(func() { g.delay = by }) }

// Cut ends the connections with all that they hold, and every new one at once.
func (g *Gate) Cut() { g.change(func() { g.cut = true }) }

// Open ends every fault.
func (g *Gate) Open() { g.change(func() { g.heldAfter, g.delay, g.cut = time.Time{}, 0, false }) }

// Queued counts the bytes that have arrived and not yet passed.
func (g *Gate) Queued() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.queued
}

func (g *Gate) enqueue(bytes int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queued += bytes
}

func (g *Gate) change(apply func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	apply()
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}

// await returns true once the condition holds. It is tested again at each change, and after the time that it gives.
func (g *Gate) await(ctx context.Context, condition func() (holds bool, again time.Duration)) bool {
	for {
		g.mu.Lock()
		holds, again := condition()
		if g.changed == nil && !holds {
			g.changed = make(chan struct{})
		}
		changed := g.changed
		g.mu.Unlock()
		if holds {
			return true
		}
		var due <-chan time.Time
		if again > 0 {
			due = time.After(again)
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		case <-due:
		}
	}
}

// awaitTurn returns true once what arrived at that moment may pass.
func (g *Gate) awaitTurn(ctx context.Context, arrived time.Time) bool {
	return g.await(ctx, func() (bool, time.Duration) {
		if g.cut || !g.heldAfter.IsZero() && arrived.After(g.heldAfter) {
			return false, 0
		}
		left := g.delay - time.Since(arrived)
		return left <= 0, left
	})
}

func (g *Gate) awaitCut(ctx context.Context) bool {
	return g.await(ctx, func() (bool, time.Duration) { return g.cut, 0 })
}

func (g *Gate) isCut() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.cut
}
