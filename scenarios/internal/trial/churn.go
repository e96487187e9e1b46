package trial

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

const (
	defaultWriters = 4
	// defaultPause holds churn to 200 writes a second, which a live cluster bears.
	defaultPause = 20 * time.Millisecond
	// writeLimit is how long churn may go with no write acknowledged.
	writeLimit = time.Minute
)

// Load says how to churn. Its zero value is a light load on the first location.
type Load struct {
	Writers int
	// Pause is the least time from one write of a writer to its next.
	Pause time.Duration
	// AllLocations writes objects of the same names in all locations.
	AllLocations bool
	// ThroughErrors goes on with another object when a write fails, as one may while a server restarts.
	ThroughErrors bool
}

// Churn is concurrent writers that create, update and delete objects.
type Churn struct {
	objects *Objects
	load    Load
	name    string
	writers *errgroup.Group
	// running ends when the writers are to stop. A write that is on its way goes on.
	running context.Context
	stop    context.CancelFunc

	turns, acked atomic.Int64
}

// Churn starts writing in the background.
func (o *Objects) Churn(load Load) *Churn {
	c := &Churn{objects: o, load: load, name: o.newName()}
	ctx, stop := context.WithCancel(o.t.ctx)
	c.stop = stop
	c.writers, c.running = errgroup.WithContext(ctx)
	for range cmp.Or(load.Writers, defaultWriters) {
		c.writers.Go(func() error { return panics.Catch(c.write) })
	}
	o.t.Cleanup(func(context.Context) error {
		_ = c.writers.Wait() // Stop reports it; a scenario that did not get there has ended for another reason
		return nil
	})
	return c
}

func (c *Churn) write() error {
	for c.running.Err() == nil {
		if err := c.lifecycle(int(c.turns.Add(1))); err != nil && !c.load.ThroughErrors {
			return err
		}
	}
	return nil
}

// lifecycle takes one object through its life. One in three is left standing.
func (c *Churn) lifecycle(turn int) error {
	locations := c.objects.Locations
	if !c.load.AllLocations {
		locations = locations[:1]
	}
	round := turn / len(locations)
	object := c.objects.object(locations[turn%len(locations)], fmt.Sprintf("%s-%d", c.name, round))
	life := []history.EventType{history.Added, history.Modified, history.Modified, history.Deleted}
	if (turn+round)%3 == 0 {
		life = life[:3]
	}
	for step, change := range life {
		due := time.Now().Add(cmp.Or(c.load.Pause, defaultPause))
		err := object.write(c.objects.t.ctx, change, (turn+step)%2 == 0)
		if err == nil {
			c.acked.Add(1)
		}
		if clock.Sleep(c.running, time.Until(due)) != nil || err != nil {
			return err
		}
	}
	return nil
}

// Acked counts the acknowledged writes.
func (c *Churn) Acked() int { return int(c.acked.Load()) }

// Await returns after that many more writes.
func (c *Churn) Await(writes int) {
	t := c.objects.t
	for goal := c.Acked() + writes; c.Acked() < goal; {
		before := c.Acked()
		if !t.Wait(writeLimit, func() bool { return c.Acked() > before || c.running.Err() != nil }) {
			t.Errorf("no write was acknowledged in %s", writeLimit)
		}
		if c.running.Err() != nil {
			c.objects.mustWrite(cmp.Or(c.writers.Wait(), context.Cause(c.running)))
		}
	}
}

// Stop ends the writers and makes one last write. A watch that has that one has had all it will get.
func (c *Churn) Stop() {
	c.stop()
	c.objects.mustWrite(c.writers.Wait())
	c.objects.Create()
}
