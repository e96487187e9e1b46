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

// facts asks the servers for the evidence of a diagnosis, each piece once. It only reads, and what cannot be had counts as unknown.
type facts struct {
	store                               func() etcdcheck.Kind
	oldest                              func() etcdcheck.Endpoint
	progress                            func() diagnosis.Progress
	ignored, disabled, readsOff, second func() bool
	restored                            func() bool
}

// Facts sends nothing until a diagnosis asks.
func Facts(ctx context.Context, env suite.Env) diagnosis.Facts {
	client, etcd := env.Client, env.Target.Etcd
	return facts{
		store: sync.OnceValue(func() etcdcheck.Kind { return etcdcheck.Identify(ctx, etcd) }),
		oldest: sync.OnceValue(func() (oldest etcdcheck.Endpoint) {
			if etcd != nil {
				oldest, _ = etcdcheck.Oldest(ctx, etcd.ClientConfig())
			}
			return oldest
		}),
		progress: sync.OnceValue(func() diagnosis.Progress { return sweep.ProbeProgress(ctx, env) }),
		ignored:  sync.OnceValue(func() bool { return etcd != nil && etcdcheck.IgnoresProgressRequests(ctx, etcd) }),
		disabled: sync.OnceValue(func() bool {
			err := apiserver.StreamError(ctx, client)
			return err != nil && diagnosis.SaysProgressDisabled(err.Error())
		}),
		readsOff: sync.OnceValue(func() bool {
			gates, _ := apiserver.Gates(ctx, client)
			on, known := gates["ConsistentListFromCache"]
			if !known && env.Target.Live != nil {
				return slices.ContainsFunc(env.Replicas(ctx).Versions, apiserver.PredatesConsistentCache)
			}
			return known && !on
		}),
		restored: sync.OnceValue(func() bool { return sweep.Restored(ctx, env) }),
		second:   sync.OnceValue(func() bool { return apiserver.HasSecondStore(ctx, client) }),
	}
}

func (f facts) Store() etcdcheck.Kind             { return f.store() }
func (f facts) EtcdVersion() *semver.Version      { return f.oldest().Version }
func (f facts) EtcdDeniesVersion() bool           { return f.oldest().Denied }
func (f facts) EtcdIgnoresProgressRequests() bool { return f.ignored() }
func (f facts) ProgressDisabled() bool            { return f.disabled() }
func (f facts) Progress() diagnosis.Progress      { return f.progress() }
func (f facts) ConsistentReadsOff() bool          { return f.readsOff() }
func (f facts) Restored() bool                    { return f.restored() }
func (f facts) HasSecondStore() bool              { return f.second() }
