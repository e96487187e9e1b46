package robustness

import (
	"context"
	"sync"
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
	// stopped has the names of the servers that are killed or paused.
	stopped sync.Map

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
			running.Go(func() { i.take(ctx, s) })
		}
	}
	if err := running.Wait(); err != nil {
		return err
	}
	return i.unhealed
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
		if _, stopped := i.stopped.LoadOrStore(fault.Process, true); stopped {
			return
		}
		defer i.stopped.Delete(fault.Process)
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
		unhealed = fault.Heal(ctx)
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
