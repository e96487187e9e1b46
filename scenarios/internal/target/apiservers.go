package target

import (
	"context"

	"k8s.io/client-go/rest"
)

// Aggregator starts an aggregated API server behind the target's API server.
type Aggregator interface {
	// StartAggregated returns once the subject is served. The server runs until stop is called.
	StartAggregated(ctx context.Context) (subject Subject, stop func(context.Context) error, err error)
}

// APIService is an aggregated API server that is part of the target.
type APIService struct {
	Subjects []Subject
	// Restart asks the server to end, and returns once a new one serves.
	Restart func(context.Context) error
	// SharesStore is set if it was given the target's store.
	SharesStore bool
	// Process is nil if faults cannot be injected. Responses is then nil too, or else the gate of what the server sends.
	Process   Process
	Responses RelayGate
}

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

// LogicalClusters is a server that holds many clusters, as kcp does.
type LogicalClusters interface {
	// Wildcards gives each view of a type across logical clusters.
	Wildcards(ctx context.Context) ([]Wildcard, error)
}

// Wildcard is a view of one type across logical clusters.
type Wildcard struct {
	// Config reads across the clusters, for example at /clusters/*.
	Config  *rest.Config
	Subject Subject
	// Clusters write to each logical cluster, by the name in its objects' kcp.io/cluster annotation.
	// Each has a namespace "default".
	Clusters map[string]*rest.Config
}
