package target

import (
	"context"

	"k8s.io/client-go/rest"
)

// Upgrades tests upgrades and restores on a copy of the target, which itself stays as it was observed.
type Upgrades interface {
	// Steps is empty if there is no version to upgrade to.
	Steps(UpgradeKind) []UpgradeStep
	// StartUpgrade starts an empty control plane with the target's settings.
	StartUpgrade(context.Context, UpgradeKind) (Upgrade, error)
}

// UpgradeKind says what is upgraded, and so which control plane that takes.
type UpgradeKind int

// The kinds of upgrade.
const (
	// OfEtcd has at most one step, one API server and at least three etcd members.
	OfEtcd UpgradeKind = iota
	// OfAPIServers has at most one step, and two API servers behind a load balancer.
	OfAPIServers
	// OfPath has those, and also the target's reverse proxy and aggregated API server.
	OfPath
)

// UpgradeStep has one of the two versions.
type UpgradeStep struct {
	Etcd, Kubernetes string
	// Restart is set if the API servers are to be restarted after etcd's members.
	Restart bool
}

// Upgrade is a control plane and the steps of an operator's runbook. Each returns once the servers are ready.
type Upgrade interface {
	// Target goes through the whole control plane, and APIServers straight to each.
	Target() Target
	APIServers() []*rest.Config
	// Members counts etcd's members.
	Members() int
	// Snapshot saves a snapshot, verifies it and returns its revision.
	Snapshot(ctx context.Context) (revision int64, err error)
	// Restore puts every member back to the last snapshot. The API servers keep running.
	Restore(ctx context.Context) error
	// UpgradeMember restarts a member, counted from 0, at the version. After the last, it also waits for the
	// members to agree on that version.
	UpgradeMember(ctx context.Context, n int, version string) error
	// RestartAPIServer starts a server, counted from 0, again at the version, or with none, as it was.
	RestartAPIServer(ctx context.Context, n int, version string) error
	Stop()
}
