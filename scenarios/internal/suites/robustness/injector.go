package robustness

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const injectTimeout = 10 * time.Second

// injector runs a schedule, and keeps a timeline of what landed.
type injector struct {
	*testbed.Testbed
	servers []server
	store   *storeWatch
	// stopped has a mutex for each server's name, which is held while it is killed or paused.
	stopped sync.Map
	// healing counts the faults that are being healed.
	healing atomic.Int32

	mu       sync.Mutex
	timeline []wire.TimelineEntry
	landed   map[string]int
	// unhealed is why a fault could not be ended.
	unhealed error
}

// run returns once every fault has been healed.
func (i *injector) run(ctx context.Context, steps []step) error {
	start := time.Now()
	var running group
	for _, s := range steps {
		if clock.Sleep(ctx, s.at-time.Since(start)) == nil {
			start = start.Add(i.waitForNode(ctx))
			running.Go(func() { i.take(ctx, s) })
		}
	}
	if err := running.Wait(); err != nil {
		return err
	}
	return i.unhealed
}

// waitForNode stops the schedule's clock while a kubelet starts a server again. That takes many seconds, in which one
// node has nothing left for a fault to land on.
func (i *injector) waitForNode(ctx context.Context) time.Duration {
	began := time.Now()
	for i.OneNode && i.healing.Load() > 0 {
		if clock.Sleep(ctx, shortestFault) != nil {
			break
		}
	}
	return time.Since(began)
}

func (i *injector) take(ctx context.Context, s step) {
	kind := kinds()[s.kind]
	if kind.onFollower && i.Leads(ctx, s.member) {
		s.member = (s.member + 1) % len(i.Members)
	} else if !kind.onFollower && s.onLeader && len(i.Members) > 1 {
		s.member = max(0, i.Leader(ctx))
	}
	fault := kind.fault(i, s)
	if fault.Process != "" {
		held, _ := i.stopped.LoadOrStore(fault.Process, &sync.Mutex{})
		stopped := held.(*sync.Mutex)
		if i.OneNode {
			// Every such fault has the same two servers to choose from, so most would be dropped.
			stopped.Lock()
		} else if !stopped.TryLock() {
			return
		}
		defer stopped.Unlock()
	}
	injecting, cancel := context.WithTimeout(ctx, injectTimeout)
	defer cancel()
	i.log(fault.Name)
	if err := fault.Inject(injecting); err != nil {
		i.log("it did not land that " + fault.Name)
		return
	}
	var unhealed error
	if fault.Heal != nil {
		_ = clock.Sleep(ctx, s.lasts) // it is healed all the same
		i.healing.Add(1)
		unhealed = fault.Heal(ctx)
		i.healing.Add(-1)
		i.log("healed: " + fault.Name)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.landed[kind.name]++
	if unhealed != nil {
		i.unhealed = unhealed
	}
}

func (i *injector) log(text string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.timeline = append(i.timeline, wire.TimelineEntry{At: time.Now(), Kind: report.MomentFault, Text: text})
}
