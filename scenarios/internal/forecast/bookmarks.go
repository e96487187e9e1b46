package forecast

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// bookmarkOutcome is what became of a type's bookmark.
type bookmarkOutcome int

const (
	// notOwed: the type has no watch cache.
	notOwed bookmarkOutcome = iota
	forbidden
	arrived
	missing
	dropped
)

// probeBookmarks tries each type of kube-apiserver that has not streamed a list.
func probeBookmarks(ctx context.Context, env suite.Env, resources []apiserver.Resource, aggregated []string, results []report.Result) (seen diagnosis.Bookmarks) {
	resources = slices.DeleteFunc(slices.Clone(resources), func(resource apiserver.Resource) bool {
		return resource.Unavailable != nil || slices.Contains(aggregated, resource.APIService()) ||
			slices.ContainsFunc(results, func(r report.Result) bool { return r.Resource == resource.Name && r.WatchList == report.Streamed })
	})
	outcomes, paced := make([]bookmarkOutcome, len(resources)), env.Paced()
	env.ForEach(resources, func(i int, resource apiserver.Resource) {
		if outcomes[i] = probeBookmark(ctx, paced, resource); outcomes[i] == missing && env.Target.Direct != nil && probeBookmark(ctx, env.Direct(), resource) == arrived {
			if outcomes[i] = probeBookmark(ctx, paced, resource); outcomes[i] == missing {
				outcomes[i] = dropped
			}
		}
	})
	for i, outcome := range outcomes {
		switch outcome {
		case arrived:
			seen.Arrived++
		case missing:
			seen.Missing = append(seen.Missing, resources[i].Name)
		case dropped:
			seen.Dropped = append(seen.Dropped, resources[i].Name)
		case forbidden:
			seen.Forbidden = append(seen.Forbidden, resources[i].Name)
		case notOwed:
		}
	}
	return seen
}

// probeBookmark needs no write. A watch gets a bookmark 2 s before its end if the cache is past its start and past the
// type's last write. So it starts just before the cache's resourceVersion, or if the cache has never moved, at that.
func probeBookmark(ctx context.Context, env suite.Env, resource apiserver.Resource) bookmarkOutcome {
	// The longer one sees even an idle API server renew its lease, which may be the store's last write.
	timeouts := []time.Duration{4 * time.Second, 14 * time.Second}
	outcome := missing
	result := env.Probe(ctx, func(t *suite.T) {
		collection := env.Readable(ctx, resource.Subject)
		for try, timeout := range timeouts {
			if try > 0 {
				if apiserver.LacksWatchCache(ctx, collection) {
					outcome = notOwed
					return
				}
				_, _ = collection.First(ctx, wire.Query{Fields: apiserver.NoObject}) // it only carries the cache past its last write
			}
			query := wire.Query{RV: wire.AnyRV, Fields: apiserver.NoObject}
			list := t.TryList(collection, query, trial.ListTimeout, collection.List)
			t.Must(list.Err, "listing")
			query.Bookmarks, query.Timeout = true, timeout
			var watches []*trial.RawWatch
			for _, from := range []history.RV{list.RV - 1, list.RV} {
				query.RV = from.String()
				watches = append(watches, t.RawWatch(collection, query, wire.UntilClosed))
			}
			// One that comes only with the watch's end has been held back.
			inTime := func(watch *trial.RawWatch) bool {
				r := watch.Recording()
				return trial.HasBookmark(r) && r.Events[0].At.Sub(r.LastDelay) < timeout
			}
			watches[1].Await(timeout, func(wire.Recording) bool { return slices.ContainsFunc(watches, inTime) })
			if slices.ContainsFunc(watches, inTime) {
				outcome = arrived
				return
			}
			if err := watches[1].Recording().Err; wire.Code(err) == http.StatusForbidden {
				t.Must(err, "watching")
			}
		}
	})
	if result.Outcome == report.Skip {
		return forbidden
	}
	return outcome
}
