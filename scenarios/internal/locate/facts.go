package locate

import (
	"context"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/sweep"
)

// Facts asks the servers for the evidence of a diagnosis, each piece once and only when it is needed. It only reads, and
// what cannot be had counts as unknown.
func Facts(ctx context.Context, env suite.Env) diagnosis.Facts {
	client, etcd := env.Client, env.Target.Etcd
	oldest := sync.OnceValue(func() (oldest etcdcheck.Endpoint) {
		if etcd != nil {
			oldest, _ = etcdcheck.Oldest(ctx, etcd.ClientConfig())
		}
		return oldest
	})
	return diagnosis.Facts{
		Store:                       sync.OnceValue(func() etcdcheck.Kind { return etcdcheck.Identify(ctx, etcd) }),
		EtcdVersion:                 func() *semver.Version { return oldest().Version },
		EtcdDeniesVersion:           func() bool { return oldest().Denied },
		Progress:                    sync.OnceValue(func() diagnosis.Progress { return sweep.ProbeProgress(ctx, env) }),
		EtcdIgnoresProgressRequests: sync.OnceValue(func() bool { return etcd != nil && etcdcheck.IgnoresProgressRequests(ctx, etcd) }),
		ProgressDisabled: sync.OnceValue(func() bool {
			err := apiserver.StreamError(ctx, client)
			return err != nil && diagnosis.SaysProgressDisabled(err.Error())
		}),
		ConsistentReadsOff: sync.OnceValue(func() bool {
			gates, _ := apiserver.Gates(ctx, client)
			on, known := gates["ConsistentListFromCache"]
			if !known && env.Target.Live != nil {
				return slices.ContainsFunc(env.Replicas(ctx).Versions, apiserver.PredatesConsistentCache)
			}
			return known && !on
		}),
		Restored:       sync.OnceValue(func() bool { return sweep.Restored(ctx, env) }),
		HasSecondStore: sync.OnceValue(func() bool { return apiserver.HasSecondStore(ctx, client) }),
	}
}
