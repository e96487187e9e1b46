package scenarios

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Forecast says what becomes of LIST and WATCH on a Live cluster when its API servers are upgraded. It rests on the
// results of this session, and on a few further reads. resources are all that the cluster serves,
// in the versions that a sweep reads.
func (s *Session) Forecast(ctx context.Context, to semver.Version, resources []Resource, results []report.Result) report.Forecast {
	sight := diagnosis.Sight{
		To: &to, Results: results, Progress: s.learnt.progress.worst(),
		Bookmarks:      func() diagnosis.Bookmarks { return s.bookmarks(ctx) },
		Aggregated:     func() ([]string, error) { return s.aggregatedAPIs(ctx, resources) },
		ReadsFromCache: func() bool { return s.readsFromCache(ctx) },
	}
	for _, text := range s.survey(ctx).versions {
		if version, err := semver.NewVersion(text); err == nil && (sight.From == nil || version.LessThan(sight.From)) {
			sight.From = version
		}
	}
	forecast := report.Forecast{To: to.Original(), Verdict: report.Safe, Prospects: diagnosis.Forecast(sight)}
	for _, verdict := range []report.Outlook{report.Unknown, report.Breaks} {
		if slices.ContainsFunc(forecast.Prospects, func(p report.Prospect) bool { return p.Verdict == verdict }) {
			forecast.Verdict = verdict
		}
	}
	return forecast
}

// readsFromCache must hold for every API server, as one that was not restarted hides among the others.
func (s *Session) readsFromCache(ctx context.Context) bool {
	seen := s.survey(ctx)
	routes := seen.servers()
	if seen.perRequest {
		routes = seen.routes
	}
	return !slices.ContainsFunc(routes, func(r route) bool {
		samples, err := readMetric(ctx, r.client, "apiserver_watch_cache_consistent_read_total")
		return err != nil || len(samples) == 0
	})
}

func (s *Session) aggregatedAPIs(ctx context.Context, resources []Resource) ([]string, error) {
	var list struct {
		Items []struct {
			Metadata struct{ Name string }
			Spec     struct{ Service *struct{} }
		}
	}
	if err := s.client.Do(ctx, wire.Request{Path: apiServicesPath}, &list); err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, item := range list.Items {
		name := item.Metadata.Name
		if item.Spec.Service != nil && slices.ContainsFunc(resources, func(r Resource) bool { return apiServiceName(r.Resource.GroupVersion()) == name }) {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

func (s *Session) bookmarks(ctx context.Context) diagnosis.Bookmarks {
	switch {
	case s.bookmarkArrives(ctx):
		return diagnosis.BookmarksArrive
	case s.bypass != nil && s.straight().bookmarkArrives(ctx) && !s.bookmarkArrives(ctx):
		return diagnosis.BookmarksDropped
	}
	return ""
}

// bookmarkArrives needs no write. A watch gets a bookmark 2 s before its end if the cache is past its start, so it starts
// just before the cache's version, or if the cache has never moved, at that version.
func (s *Session) bookmarkArrives(ctx context.Context) (arrived bool) {
	const timeout, tries = 4 * time.Second, 4
	trial.Run(ctx, s.clock, func(t *trial.T) {
		collection := s.bareStage(t).quietTypes(1)[0]
		for range tries {
			query := wire.Query{RV: wire.AnyRV, Fields: absent}
			list := t.Ask(collection, query, trial.ListLimit, collection.List)
			t.Must(list.Err, "listing")
			query.Bookmarks, query.Timeout = true, timeout
			var watches []*trial.Tap
			for _, from := range []history.RV{list.RV - 1, list.RV} {
				query.RV = from.String()
				watches = append(watches, t.Tap(collection, query, wire.Once))
			}
			// One that comes only with the watch's end has been held back.
			inTime := func(watch *trial.Tap) bool {
				r := watch.Recording()
				return trial.HasBookmark(r) && r.Events[0].At.Sub(r.Held) < timeout
			}
			if arrived = t.Wait(timeout, func() bool { return slices.ContainsFunc(watches, inTime) }); arrived {
				return
			}
		}
	})
	return arrived
}
