package target

import (
	"context"

	"k8s.io/client-go/rest"
)

// EtcdUpgrades tests upgrades and restores of etcd. It does so on a copy of the target, which itself stays as it was observed.
type EtcdUpgrades interface {
	// CanUpgrade is false if there is no version to upgrade to.
	CanUpgrade() bool
	// StartEtcdUpgrade starts an empty control plane with the target's settings and at least three etcd members.
	StartEtcdUpgrade(ctx context.Context) (EtcdUpgrade, error)
}

// EtcdUpgrade is a control plane and the steps of an operator's runbook. Each returns once the servers are ready.
type EtcdUpgrade interface {
	Target() Target
	// Members counts etcd's members.
	Members() int
	// Snapshot saves a snapshot, verifies it and returns its revision.
	Snapshot(ctx context.Context) (revision int64, err error)
	// Restore puts every member back to the last snapshot. The API server keeps running.
	Restore(ctx context.Context) error
	// UpgradeMember restarts a member, counted from 0, at the new version. After the last, it also waits for the
	// members to agree on that version.
	UpgradeMember(ctx context.Context, n int) error
	// FinishUpgrade does what the runbook does after the last member, which should be to restart the API server.
	FinishUpgrade(ctx context.Context) error
	Stop()
}

// APIServerUpgrades tests an upgrade of the API server. It does so on a copy of the target.
type APIServerUpgrades interface {
	// StartPair starts an empty control plane with the target's settings and two API servers.
	StartPair(ctx context.Context) (Pair, error)
}

// Pair is two API servers on one store, behind a load balancer.
type Pair interface {
	// Target goes through the load balancer.
	Target() Target
	// Replicas go straight to each server.
	Replicas() [2]*rest.Config
	// UpgradeReplica replaces a server, counted from 0, by the new version, and returns once that is ready.
	UpgradeReplica(ctx context.Context, n int) error
	Stop()
}
