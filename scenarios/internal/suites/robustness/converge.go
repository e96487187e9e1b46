package robustness

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// recovery covers an API server and then an informer, each of which backs off for up to a minute while it cannot list.
const recovery = 150 * time.Second

// converge makes a last write, and gives the first cache that does not reach it. Writes with no answer may still take
// effect meanwhile, so each cache is compared with a new consistent LIST.
func (r *round) converge() *history.Contradiction {
	t := r.t
	try := func(at server, do func(context.Context, client) history.Operation) history.Operation {
		t.Must(r.faults.Health(), "after the faults")
		ctx, cancel := context.WithTimeout(t.Context(), longTimeout)
		defer cancel()
		return do(ctx, client{workload: r.clients, server: at})
	}
	list := func(at server, freshness history.Freshness, query wire.Query) history.Operation {
		return try(at, func(ctx context.Context, c client) history.Operation {
			return c.listAs(ctx, history.Operation{Server: at.name, Verb: history.List, Freshness: freshness}, query)
		})
	}
	stuck := func(code report.Violation, format string, args ...any) *history.Contradiction {
		message := fmt.Sprintf("%s after the last fault, ", recovery) + fmt.Sprintf(format, args...)
		return &history.Contradiction{Finding: history.Finding{Violation: code, Message: message, At: time.Now().Add(-recovery)}}
	}
	for n, at := range r.servers {
		var last history.Operation
		if !t.Wait(recovery, func() bool {
			last = list(at, history.Consistent, wire.Query{})
			return last.Response == history.Succeeded
		}) {
			return stuck(violation.RequestRefused, "%s answers no consistent LIST", at.name)
		}
		written := func() bool {
			last = try(at, func(ctx context.Context, c client) history.Operation {
				return c.write(ctx, history.Create, history.Object{Key: history.Key{Name: fmt.Sprint(namePrefix, "last-", c.lastWrite.Load())}})
			})
			return last.Response == history.Succeeded
		}
		if !t.Wait(recovery, written) {
			return stuck(violation.RequestRefused, "%s stores no write", at.name)
		}
		if !t.Wait(recovery, func() bool { return list(at, history.AnyState, wire.Query{RV: wire.AnyRV}).RV >= last.RV }) {
			return stuck(violation.CacheFrozen, "the watch cache of %s has not reached the write at %s", at.name, last.RV)
		}
		current := func() bool {
			now := list(at, history.Consistent, wire.Query{})
			return now.Response == history.Succeeded && maps.Equal(versions(now.Objects), versions(r.informers[n].Objects()))
		}
		if !t.Wait(recovery, current) {
			return stuck(violation.InformerStale, "an informer at %s does not hold what a consistent LIST has", at.name)
		}
	}
	// The store's history must cover all that any client has seen.
	newest := newestObject(r.clients.run)
	if !t.Wait(recovery, func() bool { slowest, _ := r.store.progress(); return slowest >= newest }) {
		found := stuck(violation.Stalled, "a watch at one of the store's members has not reached the write at %s", newest)
		found.InStore = true
		return found
	}
	return nil
}

func versions(objects []history.Object) map[string]history.RV {
	byName := map[string]history.RV{}
	for _, object := range objects {
		byName[object.Name] = object.RV
	}
	return byName
}

func newestObject(run history.Run) (newest history.RV) {
	for _, o := range run.Operations {
		for _, object := range o.Objects {
			newest = max(newest, object.RV)
		}
	}
	return newest
}
