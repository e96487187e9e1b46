package scenarios

import (
	"context"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Observe reads versions and feature gates from the target's running servers. The etcd version is that of the
// oldest endpoint. What the API server refuses to tell is left out.
func Observe(ctx context.Context, target Target) (report.Environment, error) {
	client, err := wire.NewClient(target.Config)
	if err != nil {
		return report.Environment{}, err
	}
	seen, err := apiserver.Observe(ctx, client)
	if err != nil || target.Etcd == nil {
		return seen, err
	}
	oldest, err := etcdcheck.Oldest(ctx, target.Etcd.ClientConfig())
	if err != nil {
		return seen, err
	}
	if etcdcheck.Identify(ctx, target.Etcd) == etcdcheck.Kine {
		seen.Kine.Emulates = oldest.Version.String()
	} else {
		seen.Etcd.Observed = oldest.Version.String()
	}
	return seen, nil
}

// APIServers lists those that several connections reach, each named by the address that it advertises.
func (s *Session) APIServers(ctx context.Context) []report.Component {
	return s.env.Replicas(ctx).Components()
}
