package sweep

import (
	"context"
	"slices"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func cache() suite.Scenario {
	return suite.Scenario{
		ID:         "sweep/cache",
		Promise:    "The watch caches serve what the store holds.",
		Needs:      []suite.Capability{suite.Live},
		Reach:      suite.EachServer,
		Background: true,
		Run: func(t *suite.T) {
			t.Known.Comparing.RLock()
			defer t.Known.Comparing.RUnlock()
			probeCaches(t, true)
		},
	}
}

// Restored tells whether a live cluster's store has gone back under its API servers. It waits for a comparison that is
// under way, and makes one if there has been none.
func Restored(ctx context.Context, env suite.Env) bool {
	env.Known.Comparing.Lock()
	defer env.Known.Comparing.Unlock()
	if env.Target.Live != nil && !env.Known.Compared.Load() {
		env.Probe(ctx, func(t *suite.T) { probeCaches(t, false) })
	}
	return env.Known.Restored.Load()
}

// probeCaches leaves out aggregated APIs, which need not have a store.
func probeCaches(t *suite.T, withCRDs bool) {
	ctx, paced := t.Context(), t.Paced()
	t.Known.Compared.Store(true)
	if t.Client.IsWildcard() {
		t.Inapplicablef("no object can be singled out across logical clusters")
	}
	if apiserver.PredatesConsistentCache(apiserver.Identify(ctx, t.Client).Version) {
		t.Skipf("before Kubernetes 1.31, a watch cache serves a LIST only whole, which could be too much for the API server")
	}
	resources := t.Known.Chosen
	if len(resources) == 0 || !withCRDs {
		all, err := t.Resources(ctx)
		t.Must(err, "finding the types")
		resources = apiserver.Preferred(all)
	}
	var aggregated []string
	if withCRDs {
		aggregated, _ = apiserver.AggregatedAPIs(ctx, t.Client, resources) // not every user may know
	}
	var types []wire.Collection
	for _, r := range resources {
		custom := withCRDs && !slices.Contains(aggregated, r.APIService())
		if r.Unavailable == nil && r.Resource.Resource != "events" && (custom || apiserver.IsBuiltIn(r.Resource.Group)) {
			types = append(types, paced.Readable(ctx, r.Subject))
		}
	}
	if len(types) == 0 {
		t.Inapplicablef("none of the resources is in a watch cache of kube-apiserver")
	}
	compareCaches(t, types)
}
