package process

import (
	"context"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// pair is two API servers behind a TCP load balancer.
type pair struct {
	servers  [2]*apiServer
	balancer *relay.Relay
	// firstIsOut is the balancer's health check. As it prefers the first server, open clients lose theirs at each step.
	firstIsOut atomic.Bool
}

func startPair(ctx context.Context, env *environment, store endpoint) (_ *pair, err error) {
	p := &pair{}
	// One after the other, as the store counts their version checks together.
	for n, name := range []string{cluster.APIServerName, cluster.APIServerName + "-2"} {
		if p.servers[n], err = startAPIServer(ctx, env, name, store); err != nil {
			return nil, err
		}
	}
	p.balancer, err = relay.Start(ctx, func(string) relay.Route {
		if p.firstIsOut.Load() {
			return relay.Route{Address: p.servers[1].port.Address()}
		}
		return relay.Route{Address: p.servers[0].port.Address()}
	}, nil)
	return p, err
}

func (p *pair) endpoint() endpoint {
	at := p.servers[0].endpoint()
	at.ports, at.config.Host = []child.Port{p.balancer.Port()}, p.balancer.Port().URL()
	return at
}

func (p *pair) describe() report.Component { return p.servers[0].describe() }

func (p *pair) stop() {
	p.balancer.Close()
	for _, server := range p.servers {
		server.stop()
	}
}
