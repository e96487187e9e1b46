package locate

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// compareDirect repeats directly at the API server what went wrong through the reverse proxy.
// The outcome, the violation and the evidence stay those that the proxy's clients meet.
func (l *Locator) compareDirect(ctx context.Context, env suite.Env, scenario suite.Scenario, result *report.Result) {
	bypassed := direct(env).Run(ctx, scenario)
	note := "directly at the API server, it " + describe(bypassed)
	switch {
	case result.Outcome != report.Fail:
	case bypassed.Outcome == report.Fail && bypassed.Violation == result.Violation:
		result.CauseID, result.Cause = bypassed.CauseID, bypassed.Cause
		result.Remedy, result.Part = diagnosis.BehindFront(bypassed)
		note = "directly at the API server, it fails in the same way, so the reverse proxy is not at fault"
	case l.proxyBuffers(ctx, env):
		diagnosis.Explain(result, diagnosis.FrontCause(violation.HeldBack))
	case bypassed.Outcome == report.Fail:
		fix, _ := diagnosis.BehindFront(bypassed)
		result.Remedy = "first fix what also fails without the reverse proxy: " + fix
	case bypassed.Outcome == report.Pass && env.Target.Live != nil && env.Replicas(ctx).Count() > 1 && (scenario.Reach == suite.OneConnection || env.Replicas(ctx).PerRequest):
		note += "; that may be another of the API servers, so the fault may lie on either side"
	case bypassed.Outcome == report.Pass:
		// A fault below the proxy that shows only now and then may have spared that one try.
		if again := env.Run(ctx, scenario); again.Outcome == report.Fail {
			diagnosis.Explain(result, diagnosis.FrontCause(result.Violation))
		} else {
			note += "; the failure did not come again through the reverse proxy, so it may lie on either side"
		}
	}
	result.Notes = append(result.Notes, note)
}

// direct shares no facts with the path through the proxy.
func direct(env suite.Env) suite.Env {
	env = env.Direct()
	env.Facts = Facts
	return env
}

func describe(result report.Result) string {
	switch result.Outcome {
	case report.Pass:
		return "passes"
	case report.Fail:
		return fmt.Sprintf("fails with %s: %s", result.Violation, result.Message)
	default:
		return "gives no verdict: " + result.Message
	}
}

// proxyBuffers tells whether what a watch of a built-in type has to send at once comes only with the watch's end.
// No API server does that. Scenarios meet it as many different violations.
func (l *Locator) proxyBuffers(ctx context.Context, env suite.Env) bool {
	l.buffering.Lock()
	defer l.buffering.Unlock()
	if env.Known.ProxyBuffers.Load() {
		return true
	}
	env.Probe(ctx, func(t *suite.T) {
		query := wire.Query{RV: wire.AnyRV, Fields: "metadata.name=default", Timeout: 2 * trial.PromptTimeout}
		collection, due := apiserver.Namespaces(env.Client), func(r wire.Recording) bool { return len(r.Events) > 0 }
		if _, err := collection.First(ctx, wire.Query{RV: query.RV, Fields: query.Fields}); wire.Code(err) == http.StatusForbidden {
			// There may be no object that this user can watch, but the headers are due as well.
			collection, query.Fields = t.QuietCollections(1)[0], apiserver.NoObject
			due = func(r wire.Recording) bool { return r.Status == http.StatusOK }
		}
		watch := t.RawWatch(collection, query, wire.UntilClosed)
		if !watch.Await(trial.PromptTimeout, due) && watch.Await(query.Timeout+trial.WaitTimeout, due) {
			env.Known.ProxyBuffers.Store(time.Since(watch.Recording().LastDelay) >= query.Timeout)
		}
	})
	return env.Known.ProxyBuffers.Load()
}
