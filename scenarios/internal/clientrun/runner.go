// Package clientrun runs instances of a program under test. It has three layers:
//
//   - an instance is a process with a namespace and a fault proxy of its own;
//   - its injector puts a Fault into the requests that pass that proxy, and its recorder keeps them;
//   - a Case takes an instance through a scenario's steps, and judges it with package clientcheck.
//
// A Replay is the Case of a controller. It takes a workload's steps, and is compared with a Reference by package controllercheck.
package clientrun

import (
	"context"
	"hash/maphash"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// startsPerCore bounds the instances that are starting, which is when a program keeps a core busy.
const startsPerCore = 2

// Runner runs the instances of one program, side by side where the program allows that.
type Runner struct {
	program target.Client
	cluster *cluster
	clock   *clock.Clock
	load    *loadMeter

	// preflightOnce sets the fields up to the blank line.
	preflightOnce sync.Once
	preflightErr  error
	// types are those under test, the main one first. leftOut says why the program's other types are not.
	types          []*Type
	leftOut        []string
	watchedAtStart []schema.GroupResource
	notes          []string

	collectorOnce sync.Once
	collectorErr  error
	baseline      verifyBaseline
	referenceMu   sync.Mutex
	reference     *Reference
	// wrote is set once any instance has, and leastQuiet is raised once the program is known to pause between its writes.
	wrote      atomic.Bool
	leastQuiet atomic.Int64
	// serial is set once two instances are known not to run at once, and shared to an object that keeps two Replays from that.
	serial            atomic.Bool
	shared            atomic.Pointer[objectRef]
	running, starting *semaphore.Weighted
	tenants           chan *tenant
	outputLimiter     *rate.Limiter
}

// NewRunner starts nothing yet.
func NewRunner(program target.Client, config *rest.Config, client *wire.Client, clock *clock.Clock) *Runner {
	cluster := &cluster{config: config, client: client, digestSeed: maphash.MakeSeed()}
	return &Runner{
		program:       program,
		cluster:       cluster,
		clock:         clock,
		load:          &loadMeter{clock: clock, work: stepWork},
		baseline:      verifyBaseline{done: make(chan struct{})},
		running:       semaphore.NewWeighted(tenantCount),
		starting:      semaphore.NewWeighted(int64(startsPerCore * runtime.GOMAXPROCS(0))),
		tenants:       newTenants(cluster),
		outputLimiter: rate.NewLimiter(outputRate, outputRate/100),
	}
}

// admit waits until an instance may run, and tells whether it runs alone.
func (r *Runner) admit(ctx context.Context, mustBeAlone bool) (alone bool, release func(), err error) {
	weight := int64(1)
	if alone = mustBeAlone || r.serial.Load(); alone {
		weight = tenantCount
	}
	return alone, func() { r.running.Release(weight) }, r.running.Acquire(ctx, weight)
}
