package process

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

// replica is a further API server, which reaches etcd through a relay.
type replica struct {
	*apiServer
	relay *relay
}

// StartReplica implements scenarios.Replicas.
func (c *controlPlane) StartReplica(ctx context.Context) (scenarios.Replica, error) {
	relay, err := startRelay(ctx, c.etcd.endpoints)
	if err != nil {
		return nil, err
	}
	server, err := startAPIServer(ctx, c.etcd, fmt.Sprintf("kube-apiserver-replica-%d", c.replicas.Add(1)), relay.ports)
	if err != nil {
		relay.close()
		return nil, err
	}
	return &replica{apiServer: server, relay: relay}, nil
}

// Config implements scenarios.Replica.
func (r *replica) Config() *rest.Config { return r.config() }

// HoldEtcd implements scenarios.Replica.
func (r *replica) HoldEtcd() (release func()) { return r.relay.hold() }

// Stop implements scenarios.Replica.
func (r *replica) Stop() {
	r.process.Kill()
	r.relay.close()
}
