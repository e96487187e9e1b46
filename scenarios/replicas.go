package scenarios

import (
	"context"

	"k8s.io/client-go/rest"
)

// Replicas starts further API servers on the target's etcd.
type Replicas interface {
	// StartReplica returns once the server is ready.
	StartReplica(ctx context.Context) (Replica, error)
}

// Replica is a further API server. All replicas of a target take the same credentials.
type Replica interface {
	Config() *rest.Config
	// HoldEtcd keeps back all that etcd sends to the server, until release is called.
	HoldEtcd() (release func())
	// Restart returns once the server is ready again, at the same address.
	Restart(ctx context.Context) error
	Stop()
}
