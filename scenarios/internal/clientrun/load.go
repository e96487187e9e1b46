package clientrun

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

const (
	// stepWork is long enough for a scheduler to take the core away, and short enough to add little to the load.
	stepSleep, stepWork = 250 * time.Millisecond, 10 * time.Millisecond
	// stepsPerSpan keeps a long wait from costing more than a short one.
	stepsPerSpan = 20
	// starvedStep is some four times what a step takes on an idle machine.
	starvedStep = 50 * time.Millisecond
	// starvedRounds is how often a wait is made, or a fault is prolonged, while the machine is starved.
	starvedRounds = 3
)

// loadMeter tells how far the machine slows a program down. The clock cannot: a server that mostly sleeps still answers
// at once while a program that needs a second to start takes a minute.
//
// It times steps. A step is what any program does between two requests: it wakes, computes a little, and gets a response.
type loadMeter struct {
	clock *clock.Clock
	// work is the processor time of a step.
	work time.Duration
	// steps are shared by instances that measure at the same time.
	steps singleflight.Group
}

// measure times steps throughout a span of about that length, until the context ends. mean ends the measuring too.
func (m *loadMeter) measure(ctx context.Context, span time.Duration) (mean func() time.Duration) {
	measuring, stop := context.WithCancel(ctx)
	var total, steps time.Duration
	var running sync.WaitGroup
	running.Go(func() {
		for clock.Sleep(measuring, span/stepsPerSpan-stepSleep) == nil && measuring.Err() == nil {
			total += m.step(ctx)
			steps++
		}
	})
	return func() time.Duration {
		stop()
		running.Wait()
		if steps == 0 {
			return m.step(ctx)
		}
		return total / steps
	}
}

func (m *loadMeter) step(ctx context.Context) time.Duration {
	shared, _, _ := m.steps.Do("", func() (any, error) {
		due := time.Now().Add(stepSleep)
		time.Sleep(stepSleep)
		compute(m.work)
		_ = m.clock.Ping(context.WithoutCancel(ctx)) // the clock's waits find a server that has gone
		return time.Since(due), nil
	})
	took, _ := shared.(time.Duration)
	return took
}

// wait is the clock's Wait, made again if it runs out on a starved machine. starved tells whether the last one did.
func (m *loadMeter) wait(ctx context.Context, limit time.Duration, done func() bool) (ok, starved bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for range starvedRounds {
		began, meanStep := time.Now(), m.measure(ctx, limit)
		if ok, err = m.clock.Wait(ctx, limit, done); ok || ctx.Err() != nil {
			return ok, false, err
		}
		if starved = meanStep() > starvedStep || m.clock.StarvedSince(began); !starved {
			break
		}
	}
	return false, starved, err
}

// compute uses that much processor time.
func compute(d time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for before := threadTime(); threadTime()-before < d; {
		continue
	}
}

func threadTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // Linux and macOS both have this clock
	return time.Duration(used.Nano())
}
