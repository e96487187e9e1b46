// Package forecast gathers the evidence for what an upgrade of a live cluster will do to LIST and WATCH.
package forecast

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/sweep"
)

// Make says what becomes of LIST and WATCH when the API servers are upgraded. It rests on the results of the session, and
// on a few further reads. resources are all that the cluster serves, in the versions that are swept.
func Make(ctx context.Context, env suite.Env, resources []apiserver.Resource, results []report.Result) report.Forecast {
	to := env.Target.Live.UpgradeTo
	aggregated := sync.OnceValues(func() ([]string, error) { return apiserver.AggregatedAPIs(ctx, env.Client, resources) })
	input := diagnosis.ForecastInput{
		To: to, Results: results, Progress: env.Known.Progress(), ProgressProbe: sweep.ProgressID,
		Bookmarks: func() diagnosis.Bookmarks {
			names, _ := aggregated() // the forecast is unknown without them
			return probeBookmarks(ctx, env, resources, names, results)
		},
		Aggregated:     aggregated,
		ReadsFromCache: func() bool { return readsFromCache(ctx, env.Replicas(ctx)) },
	}
	for _, text := range env.Replicas(ctx).Versions {
		if version, err := semver.NewVersion(text); err == nil && (input.From == nil || version.LessThan(input.From)) {
			input.From = version
		}
	}
	facts := env.Facts(ctx, env)
	if input.EtcdTo, input.OnKine = env.Target.Live.UpgradeEtcdTo, facts.Store() == etcdcheck.Kine; !input.OnKine {
		input.Etcd = facts.EtcdVersion()
	}
	forecast := report.Forecast{To: to.Original(), Verdict: report.Safe}
	if input.Etcd != nil {
		forecast.EtcdMembers, input.Etcd = etcdMembers(ctx, env, input.Etcd)
	}
	forecast.Prospects = diagnosis.Forecast(input)
	forecast.Steps = diagnosis.UpgradeSteps(input, forecast.Prospects)
	for _, verdict := range []report.Outlook{report.Unknown, report.Breaks} {
		if slices.ContainsFunc(forecast.Prospects, func(p report.Prospect) bool { return p.Verdict == verdict }) {
			forecast.Verdict = verdict
		}
	}
	return forecast
}

// etcdMembers gives each member's version, and the oldest. One that does not answer is taken to run that of the endpoints.
func etcdMembers(ctx context.Context, env suite.Env, atEndpoints *semver.Version) (versions []string, oldest *semver.Version) {
	config, oldest := env.Target.Etcd.ClientConfig(), atEndpoints
	members, _ := etcdcheck.ListMembers(ctx, config) // storage/members says why there are none
	for _, status := range etcdcheck.ProbeMembers(ctx, config, new(net.Dialer).DialContext, members...) {
		version := cmp.Or(status.Version, atEndpoints)
		if versions = append(versions, version.String()); version.LessThan(oldest) {
			oldest = version
		}
	}
	return versions, oldest
}

// readsFromCache must hold for every API server, as one that was not restarted hides among the others.
func readsFromCache(ctx context.Context, replicas *apiserver.Replicas) bool {
	connections := replicas.Distinct()
	if replicas.PerRequest {
		connections = replicas.Connections
	}
	return !slices.ContainsFunc(connections, func(c apiserver.Connection) bool { return !apiserver.ReadsFromCache(ctx, c.Client) })
}
