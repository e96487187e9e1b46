package clientrun

import (
	"context"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// Tally says what came of a scenario's points.
type Tally struct {
	// Tried counts those whose fault landed, and Missed those whose write the program did not make that time.
	Tried, Missed int
	// Worst is the first result that is not a pass, if there is one.
	Worst report.Result
}

// Try runs the points side by side, in order, until one does not pass. It begins none but the first once the
// reference is older than the limit. The name starts those of their logs.
func (ref *Reference) Try(t *trial.T, name string, points []Point, limit time.Duration) Tally {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	tally := Tally{Worst: report.Result{Outcome: report.Pass}}
	var mu sync.Mutex
	var running sync.WaitGroup
	for n, point := range points {
		weight := int64(1)
		if ref.runner.serial.Load() || ref.runner.shared.Load() != nil {
			weight = ref.runner.pointsAtOnce()
		}
		// The scenarios wait in one queue, and so take turns.
		if ref.slots.Acquire(ctx, weight) != nil {
			break
		}
		if n > 0 && time.Since(ref.ready) > limit || ref.premature.Load() {
			ref.slots.Release(weight)
			break
		}
		running.Go(func() {
			defer ref.slots.Release(weight)
			result, landed := ref.try(ctx, name+"-"+point.ID, &point)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case ctx.Err() != nil:
				return
			case landed:
				tally.Tried++
			case result.Outcome == report.Pass:
				tally.Missed++
			}
			for _, reason := range result.Retries {
				t.Notef("the point %s was begun again: %s", point.ID, reason)
			}
			if result.Outcome != report.Pass {
				tally.Worst = result
				stop()
			}
		})
	}
	running.Wait()
	t.Must(context.Cause(t.Context()), "trying the points")
	if ref.premature.Load() {
		t.Retryf("the program changed its objects after they had seemed to settle")
	}
	ref.note(t)
	return tally
}

func (ref *Reference) try(ctx context.Context, name string, point *Point) (_ report.Result, landed bool) {
	result := trial.Run(ctx, ref.runner.clock, func(t *trial.T) {
		var found *suspicion
		ref.replay(t, name, point, func(r *Replay) {
			defer func() { landed = r.landed.Load() != nil }()
			found = r.tryPoint()
		})
		// The instance has gone by now, as the further run may need the cluster to itself.
		if found != nil {
			ref.judge(t, found)
		}
	})
	result.Point = point.ID
	return result, landed
}
