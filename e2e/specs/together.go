package specs

import (
	"context"
	"slices"
	"sync"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// batch is scenarios that run at the same time. Ginkgo runs one spec after another, so the first spec of a batch
// starts them all, and each waits for its own result.
type batch struct {
	list    []scenarios.Scenario
	results []chan report.Result
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// batches keeps the order. A scenario that is repeated begins a new batch.
func batches(list []scenarios.Scenario) (all []*batch) {
	var last *batch
	for _, s := range list {
		same := func(other scenarios.Scenario) bool { return other.ID == s.ID }
		if last == nil || !s.SideBySide || !last.list[0].SideBySide || slices.ContainsFunc(last.list, same) {
			last = &batch{}
			all = append(all, last)
		}
		last.list, last.results = append(last.list, s), append(last.results, make(chan report.Result, 1))
	}
	return all
}

func (b *batch) start(ctx context.Context, session *scenarios.Session) {
	ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for i, scenario := range b.list {
		b.running.Go(func() { b.results[i] <- session.Run(ctx, scenario) })
	}
}

// result waits for one scenario. If ctx ends first, so does the whole batch.
func (b *batch) result(ctx context.Context, session *scenarios.Session, i int) report.Result {
	if len(b.list) == 1 && b.cancel == nil {
		return session.Run(ctx, b.list[0])
	}
	if b.cancel == nil {
		b.start(ctx, session)
	}
	defer context.AfterFunc(ctx, b.stop)()
	result := <-b.results[i]
	if ctx.Err() != nil {
		b.stop()
	}
	return result
}

// stop ends the scenarios whose specs were never reached.
func (b *batch) stop() {
	if b.cancel != nil {
		b.cancel()
		b.running.Wait()
	}
}
