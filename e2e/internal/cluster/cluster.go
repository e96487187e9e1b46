// Package cluster is what the backends have in common.
package cluster

import (
	"context"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// The names of the components that a report also has a field for.
const (
	EtcdName      = "etcd"
	KineName      = "kine"
	APIServerName = "kube-apiserver"
	KCPName       = "kcp"
)

// Spec is a cluster to create.
type Spec struct {
	Cell matrix.Cell
	// Name is unique on the machine and starts with "watchmatrix-".
	Name string
	// StateDir is private to the cluster. Keys, data and the kubeconfig go there, never into LogDir.
	StateDir string
	LogDir   string
	Binaries *binaries.Store
	// Detach lets the servers outlive this process.
	Detach bool
	// PodNetwork asks for a cluster that can run pods, where the backend has nodes.
	PodNetwork bool
	// Logf tells the user of a slow step, or of a mishap that is no error.
	Logf func(format string, args ...any)
}

// Backend makes clusters of one sort.
type Backend interface {
	// Validate names a setting of the cell that the backend cannot honour, or is nil. It starts nothing.
	Validate(cell matrix.Cell) error
	// Prepare gets the binaries or images, which may take minutes.
	Prepare(ctx context.Context, spec Spec) error
	// Create returns a cluster whose API server answers. After an error nothing is left running.
	Create(ctx context.Context, spec Spec) (Cluster, error)
	// Remove ends whatever is left of a cluster, also one that another process made.
	Remove(ctx context.Context, name, stateDir string) error
}

// Cluster is a running control plane.
type Cluster interface {
	Kubeconfig() string
	// DetachedKubeconfig still works after this process has ended.
	DetachedKubeconfig() string
	Target() scenarios.Target
	// Components are those from the store up, with their images, their digests and the flags that are not the
	// same in every cell. The caller reads the versions of etcd and the API server from them.
	Components() []report.Component
	// Health names a server that has died, with its last log lines, or is nil.
	Health(ctx context.Context) error
	// Stop saves the logs and removes the cluster.
	Stop(ctx context.Context) error
}
