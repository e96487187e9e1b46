package process

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// replica is a further API server on the cell's store, which it reaches through a relay to each member.
type replica struct {
	relays []*relay.Relay
	// fromStore is the gate of all that etcd sends to it.
	fromStore relay.Gate
	server    *apiServer
}

// StartReplica implements scenarios.Replicas.
func (s *apiServer) StartReplica(ctx context.Context) (_ scenarios.Replica, err error) {
	r := &replica{}
	defer func() {
		if err != nil {
			r.closeRelays()
		}
	}()
	var ports []child.Port
	for _, member := range s.store.ports {
		toMember, err := relay.Start(ctx, func(string) relay.Route {
			return relay.Route{Address: member.Address(), Responses: []*relay.Gate{&r.fromStore}}
		}, nil)
		if err != nil {
			return nil, err
		}
		r.relays, ports = append(r.relays, toMember), append(ports, toMember.Port())
	}
	name := fmt.Sprintf("%s-replica-%d", s.name, s.replicas.Add(1))
	if r.server, err = startAPIServer(ctx, s.environment, name, s.store.movedTo(ports...)); err != nil {
		return nil, err
	}
	return r, nil
}

// Config implements scenarios.Replica.
func (r *replica) Config() *rest.Config { return r.server.endpoint().config }

// HoldEtcd implements scenarios.Replica.
func (r *replica) HoldEtcd() (release func()) {
	r.fromStore.HoldAfter(time.Now())
	return r.fromStore.Open
}

// Restart implements scenarios.Replica.
func (r *replica) Restart(ctx context.Context) error { return r.server.replace(ctx, r.server.program) }

// Stop implements scenarios.Replica.
func (r *replica) Stop() {
	r.server.stop()
	r.closeRelays()
}

func (r *replica) closeRelays() {
	for _, toMember := range r.relays {
		toMember.Close()
	}
}
