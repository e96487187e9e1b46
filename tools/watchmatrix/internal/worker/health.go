package worker

import (
	"context"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const (
	// healthInterval is how long a scenario may go on waiting for a server that is dead.
	healthInterval = 2 * time.Second
	// reapDelay is how long after its connections break a killed server may still count as running.
	reapDelay = 100 * time.Millisecond
)

// healthGuard keeps the death of a server from reading as a verdict on it.
type healthGuard struct {
	cluster *e2e.Cluster
	cancel  context.CancelCauseFunc
}

// guardHealth returns a context that ends when a server dies. Its cause then names the server.
func guardHealth(ctx context.Context, cluster *e2e.Cluster) (context.Context, healthGuard) {
	ctx, cancel := context.WithCancelCause(ctx)
	guard := healthGuard{cluster: cluster, cancel: cancel}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(healthInterval):
				guard.check(ctx)
			}
		}
	}()
	return ctx, guard
}

func (g healthGuard) close() { g.cancel(nil) }

func (g healthGuard) check(ctx context.Context) {
	if err := g.cluster.Health(ctx); err != nil {
		g.cancel(err)
	}
}

// vouches tells whether an outcome was reached undisturbed, with every server alive.
func (g healthGuard) vouches(ctx context.Context, outcome report.Outcome) bool {
	if outcome == report.Fail || outcome == report.Error {
		time.Sleep(reapDelay)
	}
	g.check(ctx)
	return ctx.Err() == nil
}

// blame prefers a server's death to the error that it led to.
func (g healthGuard) blame(ctx context.Context, err error) error {
	if g.vouches(ctx, report.Error) {
		return err
	}
	return context.Cause(ctx)
}
