// Package locate sends the further requests that find the component at fault: an API server, the store, or a proxy.
package locate

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// Locator finds the component at fault for the failures of one session. The zero value is ready.
type Locator struct {
	// hiddenReplicas is set once connections fare differently, though their API servers cannot be told apart.
	hiddenReplicas atomic.Bool
	// buffering lets one probe for a buffering proxy run at a time.
	buffering sync.Mutex
	// comparisons holds a func() diagnosis.Comparison for each failureClass, so that its failures share one.
	comparisons sync.Map
}

// Run runs a scenario on as many connections as it reaches, and repeats a failure on others to find the component at fault.
func (l *Locator) Run(ctx context.Context, env suite.Env, scenario suite.Scenario) report.Result {
	start := time.Now()
	result := l.runOnReplicas(ctx, env, scenario)
	switch wrong := result.Outcome == report.Fail || result.Outcome == report.Error; {
	case !wrong || !scenario.PassesProxy() || ctx.Err() != nil:
	case env.Target.Live != nil:
		l.locateLive(ctx, env, scenario, &result)
	case env.Target.Direct != nil:
		l.compareDirect(ctx, env, scenario, &result)
	}
	result.DurationMS = time.Since(start).Milliseconds()
	return result
}
