package process

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

// replica is a side chain on the cell's store: a relay, and a further API server on that.
type replica struct {
	relay  *relay
	server *apiServer
}

// StartReplica implements scenarios.Replicas.
func (s *apiServer) StartReplica(ctx context.Context) (scenarios.Replica, error) {
	relay, err := startRelay(ctx, s.store.ports)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s-replica-%d", s.name, s.replicas.Add(1))
	server, err := startAPIServer(ctx, s.site, name, s.store.movedTo(relay.ports...))
	if err != nil {
		relay.close()
		return nil, err
	}
	return &replica{relay: relay, server: server}, nil
}

// Config implements scenarios.Replica.
func (r *replica) Config() *rest.Config { return r.server.address().config }

// HoldEtcd implements scenarios.Replica.
func (r *replica) HoldEtcd() (release func()) { return r.relay.hold() }

// Restart implements scenarios.Replica.
func (r *replica) Restart(ctx context.Context) error { return r.server.replace(ctx, r.server.program) }

// Stop implements scenarios.Replica.
func (r *replica) Stop() {
	r.server.stop()
	r.relay.close()
}
