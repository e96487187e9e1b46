package scenarios

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Target is what scenarios run against. Only Config is required: a scenario that needs more is skipped.
type Target struct {
	Config *rest.Config
	// Direct, if Config goes through a proxy, goes straight to the API server. A scenario that fails is tried there too.
	Direct *rest.Config
	// Subject is the type to write and watch. By default it is a CRD that the session makes.
	Subject *Subject

	Etcd            Etcd
	Aggregator      Aggregator
	LogicalClusters LogicalClusters
	Replicas        Replicas
	Upgrades        Upgrades
	// APIServerUpgrades is nil if there is no version to upgrade to.
	APIServerUpgrades APIServerUpgrades
	// MemberDialer reaches the addresses that etcd's members advertise. By default this machine's network does.
	MemberDialer Dialer
	// Live is set for a cluster that somebody else runs.
	Live *Live
	// Client is the program that the scenarios of the ClientCatalogue test.
	Client *Client
}

// Subject is a type that scenarios write and watch.
type Subject struct {
	Resource      schema.GroupVersionResource
	Kind          string
	ClusterScoped bool
	// Sample is a valid object to copy, for a type that refuses an empty one. Its metadata is replaced.
	Sample *unstructured.Unstructured
}

// Etcd is the store behind the API server, which may also be kine.
type Etcd interface {
	// ClientConfig reaches the store the way the API server does, through its proxy if it has one.
	ClientConfig() clientv3.Config
	// Disposable allows writes and compaction.
	Disposable() bool
}

// Aggregator starts an aggregated API server behind the target's API server.
type Aggregator interface {
	// StartAggregated returns once the subject is served. The server runs until stop is called.
	StartAggregated(ctx context.Context) (subject Subject, stop func(context.Context) error, err error)
}

// LogicalClusters is a server that holds many clusters, as kcp does.
type LogicalClusters interface {
	// Wildcards gives each way to read a type across logical clusters.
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
