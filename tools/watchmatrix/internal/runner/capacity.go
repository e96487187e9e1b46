package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// resourceEstimate is what a cell takes from the machine.
type resourceEstimate struct {
	memory byteCount
	// perCore is how many such cells one core bears once they are up.
	perCore int
	// start is the longest that a start is taken to be working, not stuck.
	start time.Duration
	// alone is set for a cell that needs every core.
	alone bool
	// node is set for a cell that runs in the container engine.
	node bool
}

func estimateOf(cell matrix.Cell, backend e2e.Backend) resourceEstimate {
	selected, _ := scenarios.SelectFor(cell.Asked(), cell.Suites, cell.Focus) // the plan has been checked
	switch {
	case cell.Client != nil:
		// Its scenarios run side by side already, and instances of the program in two cells could fight over a port.
		return resourceEstimate{start: 30 * time.Second, alone: true}
	case backend == e2e.Kind:
		return resourceEstimate{memory: 1400 * mebibyte, perCore: 1, start: 2 * time.Minute, node: true}
	case !cell.KCP.IsZero():
		return resourceEstimate{memory: 1000 * mebibyte, perCore: 2, start: time.Minute}
	case slices.ContainsFunc(selected, func(s scenarios.Scenario) bool { return s.Cost >= scenarios.CostServers }):
		alone := slices.ContainsFunc(selected, func(s scenarios.Scenario) bool { return s.Cost == scenarios.CostWholeMachine })
		return resourceEstimate{memory: 1500 * mebibyte, perCore: 4, start: 30 * time.Second, alone: alone}
	default:
		return resourceEstimate{memory: 500 * mebibyte, perCore: 8, start: 30 * time.Second}
	}
}

// Room gives the memory that a run would count on now, and what it sets aside for a stock cell on the backend.
func Room(backend e2e.Backend) (freeMiB, cellMiB int) {
	return int(freeMemory() / mebibyte), int(estimateOf(matrix.Cell{}, backend).memory / mebibyte)
}

// wholeMachine is the number of shares that running cells divide among them.
const wholeMachine = 1 << 30

// capacity admits cells. A running cell mostly waits, so many run at once. A starting one keeps a core busy, except
// while etcd elects itself. One more of those than cores fills that gap; more would starve the cells that are measuring.
type capacity struct {
	memory byteCount
	cores  int
	// parallel, if not zero, is the user's own limit on running cells.
	parallel int
	// nodes is how many cells the engine has room for. Only a kind cell asks.
	nodes func() int

	running, starting *semaphore.Weighted
}

func newCapacity(memory byteCount, cores, parallel int, nodes func(memoryEach int64) int) *capacity {
	return &capacity{
		memory:   memory,
		cores:    cores,
		parallel: parallel,
		nodes:    sync.OnceValue(func() int { return nodes(int64(estimateOf(matrix.Cell{}, e2e.Kind).memory)) }),
		running:  semaphore.NewWeighted(wholeMachine),
		starting: semaphore.NewWeighted(int64(cores + 1)),
	}
}

// share is never more than the whole, so that a cell too big for the machine still runs, alone.
func (c *capacity) share(need resourceEstimate) int64 {
	if c.parallel > 0 {
		return wholeMachine / int64(c.parallel)
	}
	if need.alone {
		return wholeMachine
	}
	byMemory := int64(float64(wholeMachine) * float64(need.memory) / float64(max(c.memory, need.memory)))
	byCores := wholeMachine / int64(c.cores*need.perCore)
	if need.node {
		return max(byMemory, byCores, wholeMachine/int64(c.nodes()))
	}
	return max(byMemory, byCores)
}

// admission is a cell's place on the machine.
type admission struct {
	// started lets another cell start, and leave lets another run.
	started, leave func()
}

func (c *capacity) admit(ctx context.Context, need resourceEstimate) (admission, error) {
	share := c.share(need)
	if err := c.running.Acquire(ctx, share); err != nil {
		return admission{}, err
	}
	if err := c.starting.Acquire(ctx, 1); err != nil {
		c.running.Release(share)
		return admission{}, err
	}
	started := sync.OnceFunc(func() { c.starting.Release(1) })
	stuck := time.AfterFunc(need.start, started)
	return admission{started: started, leave: func() {
		stuck.Stop()
		started()
		c.running.Release(share)
	}}, nil
}
