package process

import (
	"context"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// pair is a scratch instance of a cell with two API servers behind a TCP load balancer.
type pair struct {
	plane    *controlPlane
	servers  [2]*apiServer
	balancer *relay.Relay
	// firstIsOut is the balancer's health check. As it prefers the first server, open clients lose theirs at each step.
	firstIsOut atomic.Bool
}

func nextAPIServerProgram(ctx context.Context, spec cluster.Spec) (binaries.Binary, error) {
	return spec.Binaries.Get(ctx, binaries.KubeAPIServer, spec.Cell.Upgrade.Kubernetes)
}

// StartPair implements scenarios.APIServerUpgrades.
func (c *controlPlane) StartPair(ctx context.Context) (scenarios.Pair, error) {
	plane, err := c.startScratch(ctx, c.spec.Cell)
	if err != nil {
		return nil, err
	}
	first := componentOf[*apiServer](plane.stack)
	second, err := startAPIServer(ctx, plane.environment, first.name+"-2", first.store)
	p := &pair{plane: plane, servers: [2]*apiServer{first, second}}
	if err == nil {
		p.balancer, err = relay.Start(ctx, func(string) relay.Route { return relay.Route{Address: p.upstream()} }, nil)
	}
	if err != nil {
		plane.discard()
		return nil, err
	}
	return p, nil
}

func (p *pair) upstream() string {
	if p.firstIsOut.Load() {
		return p.servers[1].port.Address()
	}
	return p.servers[0].port.Address()
}

// Target implements scenarios.Pair.
func (p *pair) Target() scenarios.Target {
	target := p.plane.target()
	target.Config.Host = p.balancer.Port().URL()
	return target
}

// Replicas implements scenarios.Pair.
func (p *pair) Replicas() [2]*rest.Config {
	return [2]*rest.Config{p.servers[0].endpoint().config, p.servers[1].endpoint().config}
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
	p.balancer.Close()
	p.plane.discard()
}
