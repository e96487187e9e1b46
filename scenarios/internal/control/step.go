package control

import (
	"context"
	"runtime"
	"time"
)

// stepWork is long enough for a scheduler to take the core away, and short enough to add little to the load.
const stepWork = 10 * time.Millisecond

// StepTime runs a function, and tells how long a step took meanwhile, on average. A step is what any program does
// between two requests: it wakes, computes a little, and gets an answer. So it slows down with whatever slows a program.
func (c *Clock) StepTime(ctx context.Context, during func()) time.Duration {
	measuring, stop := context.WithCancel(ctx)
	defer stop()
	mean := make(chan time.Duration, 1)
	go func() {
		var total, steps time.Duration
		for ; steps == 0 || measuring.Err() == nil; steps++ {
			shared, _, _ := c.steps.Do("", func() (any, error) { return c.step(context.WithoutCancel(ctx)), nil })
			took, _ := shared.(time.Duration)
			total += took
		}
		mean <- total / steps
	}()
	during()
	stop()
	return <-mean
}

func (c *Clock) step(ctx context.Context) time.Duration {
	due := time.Now().Add(beat)
	time.Sleep(beat)
	compute(stepWork)
	_ = c.Ping(ctx) // the waits find a server that has gone
	return time.Since(due)
}

func compute(d time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for before := threadTime(); threadTime()-before < d; {
		continue
	}
}
