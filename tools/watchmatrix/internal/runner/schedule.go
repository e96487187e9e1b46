package runner

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// queuesAtOnce is how many addresses of a fleet are checked at once.
const queuesAtOnce = 32

// finished is what the job with that index observed.
type finished struct {
	index int
	cell  report.Cell
}

// schedule runs the queues side by side, and closes the channel after the last job. Once ctx ends, no job is admitted.
func schedule(ctx context.Context, jobs []job) <-chan finished {
	done := make(chan finished, len(jobs))
	indexes := make([]int, len(jobs))
	for i := range indexes {
		indexes[i] = i
	}
	runQueue := func(queue []int) {
		var running sync.WaitGroup
		for _, i := range queue {
			if ctx.Err() != nil || jobs[i].admit(ctx) != nil {
				break
			}
			running.Go(func() { done <- finished{i, jobs[i].run(ctx)} })
		}
		running.Wait()
	}
	go func() {
		defer close(done)
		var queues errgroup.Group
		queues.SetLimit(queuesAtOnce)
		for _, queue := range xslices.GroupBy(indexes, func(i int) string { return jobs[i].queue() }) {
			queues.Go(func() error {
				runQueue(queue)
				return nil
			})
		}
		_ = queues.Wait() // every trouble is in its cell
	}()
	return done
}
