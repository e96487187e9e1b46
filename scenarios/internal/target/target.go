// Package target describes what scenarios run against: an API server, and the optional controls that a backend offers.
package target

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/Masterminds/semver/v3"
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
	Testbeds        Testbeds
	Random          Random
	// APIService is the user's aggregated API server. Its types take the place of Subject.
	APIService *APIService
	// MemberDialer reaches the addresses that etcd's members advertise. By default this machine's network does.
	MemberDialer Dialer
	// Live is set for a cluster that somebody else runs.
	Live *Live
	// Client is the program that the client scenarios test.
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

// Live describes a cluster that somebody else runs. What stands before its API servers is not known, so a session
// looks for them on several connections, and repeats a failed scenario on other connections to find the component at fault.
type Live struct {
	// Name is how Log calls the cluster.
	Name string
	// Log, unless nil, is told what the session is about to read and create.
	Log func(format string, args ...any)
	// Namespace is where to read what may not be read everywhere.
	Namespace string
	// AllVersions has every served version of a resource read, and not only the preferred one.
	AllVersions bool
	// Within are namespaces that exist. With any, scenarios write only there, in a CRD that an administrator has installed.
	Within []string
	// Prepared lets a user who may create no namespace write in those that "check --print-rbac --write" prints.
	Prepared bool
	// Idle is the least time for which a quiet watch is held open. It is held longer while other scenarios run.
	Idle time.Duration
	// UpgradeTo, unless nil, is the version of Kubernetes for which the session makes a forecast.
	UpgradeTo *semver.Version
	// UpgradeEtcdTo, unless nil, is where the forecast's steps take etcd.
	UpgradeEtcdTo *semver.Version
}

// Client is a program that watches, for the client scenarios to test. They start many instances of it, each with
// KUBECONFIG and WATCHMATRIX_NAMESPACE among its variables. What they write stays: the target must be one to throw away.
type Client struct {
	Run Program
	// Verify, unless nil, succeeds once a controller has done its work.
	Verify Program
	// Resource, unless empty, is the only type to test, by any name that kubectl takes.
	Resource string
	// Samples hold a valid object of that type, and Apply what must exist before the program starts.
	Samples, Apply []*unstructured.Unstructured
	// Workload, unless empty, takes the place of creating and updating the samples.
	Workload []Step
	// Restart starts the program again when it ends.
	Restart bool
	// StartGarbageCollector is nil if the target has none. It is called once the program's CRDs exist, as a
	// collector that runs already takes up to 30 s to notice them.
	StartGarbageCollector func(context.Context) error
	// RunsPods is set if the target has a node.
	RunsPods bool
	// TempDir takes the instances' kubeconfigs, and LogDir, unless empty, their output.
	TempDir, LogDir string
}

// Step is a step of a controller's workload.
type Step struct {
	Name string
	// Apply are created, or merged into the objects that exist, once those of Delete have been deleted.
	Apply, Delete []*unstructured.Unstructured
}

// ErrKilled is the cause of a context's end that leaves its Program no time to shut down.
var ErrKilled = errors.New("killed")

// Program runs with these further variables until it ends or its context does, and leaves nothing running.
type Program func(ctx context.Context, env []string, stdout, stderr io.Writer) error
