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
	list []scenarios.Scenario
	// beside are the Background batches that begin with this one, if they have not yet.
	beside  []*batch
	results []chan report.Result
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// arrange gives the batches in the order of their specs. Background scenarios overlap the stretch of the list in
// which they stand, which ends before one that is Disruptive or repeated.
func arrange(list []scenarios.Scenario) (all []*batch) {
	for len(list) > 0 {
		end := 1
		for end < len(list) && list[end].Disruptive == list[0].Disruptive && !holds(list[:end], list[end]) {
			end++
		}
		isBackground := func(s scenarios.Scenario) bool { return s.Background }
		background := batches(slices.DeleteFunc(slices.Clone(list[:end]), func(s scenarios.Scenario) bool { return !s.Background }))
		for _, b := range append(batches(slices.DeleteFunc(slices.Clone(list[:end]), isBackground)), background...) {
			b.beside, all = background, append(all, b)
		}
		list = list[end:]
	}
	return all
}

func holds(list []scenarios.Scenario, s scenarios.Scenario) bool {
	return slices.ContainsFunc(list, func(other scenarios.Scenario) bool { return other.ID == s.ID })
}

// batches keeps the order.
func batches(list []scenarios.Scenario) (all []*batch) {
	var last *batch
	for _, s := range list {
		if last == nil || !s.SideBySide || !last.list[0].SideBySide {
			last = &batch{}
			all = append(all, last)
		}
		last.list, last.results = append(last.list, s), append(last.results, make(chan report.Result, 1))
	}
	return all
}

func (b *batch) start(ctx context.Context, session *scenarios.Session) {
	if b.cancel != nil {
		return
	}
	ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	for i, scenario := range b.list {
		b.running.Go(func() { b.results[i] <- session.Run(ctx, scenario) })
	}
}

// result waits for one scenario. If ctx ends first, so does the whole batch.
func (b *batch) result(ctx context.Context, session *scenarios.Session, i int) report.Result {
	for _, other := range b.beside {
		other.start(ctx, session)
	}
	if len(b.list) == 1 && b.cancel == nil {
		return session.Run(ctx, b.list[0])
	}
	b.start(ctx, session)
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
