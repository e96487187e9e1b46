package process

import (
	"context"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// pair is a copy of a cell with two API servers behind a TCP balancer.
type pair struct {
	plane    *controlPlane
	servers  [2]*apiServer
	balancer *relay
	// firstIsOut is the balancer's health check. As it prefers the first server, open clients lose theirs at each step.
	firstIsOut atomic.Bool
}

func nextAPIServerProgram(ctx context.Context, spec cluster.Spec) (binaries.Binary, error) {
	return spec.Binaries.Get(ctx, binaries.KubeAPIServer, spec.Cell.Upgrade.Kubernetes)
}

// StartPair implements scenarios.APIServerUpgrades.
func (c *controlPlane) StartPair(ctx context.Context) (scenarios.Pair, error) {
	plane, err := c.startRehearsalOf(ctx, c.spec.Cell)
	if err != nil {
		return nil, err
	}
	first := partOf[*apiServer](plane.chain)
	second, err := startAPIServer(ctx, plane.site, first.name+"-2", first.store)
	p := &pair{plane: plane, servers: [2]*apiServer{first, second}}
	if err == nil {
		p.balancer, err = startRoutes(ctx, nil, p.route)
	}
	if err != nil {
		plane.discard()
		return nil, err
	}
	return p, nil
}

func (p *pair) route() child.Port {
	if p.firstIsOut.Load() {
		return p.servers[1].port
	}
	return p.servers[0].port
}

// Target implements scenarios.Pair.
func (p *pair) Target() scenarios.Target {
	target := p.plane.target()
	target.Config.Host = p.balancer.ports[0].URL()
	return target
}

// Replicas implements scenarios.Pair.
func (p *pair) Replicas() [2]*rest.Config {
	return [2]*rest.Config{p.servers[0].address().config, p.servers[1].address().config}
}

// UpgradeReplica implements scenarios.Pair.
func (p *pair) UpgradeReplica(ctx context.Context, n int) error {
	program, err := nextAPIServerProgram(ctx, p.plane.spec)
	if err != nil {
		return err
	}
	p.firstIsOut.Store(n == 0)
	defer p.firstIsOut.Store(false)
	return p.servers[n].replace(ctx, program)
}

// Stop implements scenarios.Pair.
func (p *pair) Stop() {
	p.balancer.close()
	p.plane.discard()
}
