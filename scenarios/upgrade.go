package scenarios

import "context"

// Upgrades rehearses work on etcd. It does so on a copy of the target, which itself stays as it was observed.
type Upgrades interface {
	// CanUpgrade is false if there is no version to upgrade to.
	CanUpgrade() bool
	// StartRehearsal starts an empty control plane with the target's settings and at least three etcd members.
	StartRehearsal(ctx context.Context) (Rehearsal, error)
}

// Rehearsal is a control plane and the steps of an operator's runbook. Each returns once the servers are ready.
type Rehearsal interface {
	Target() Target
	// Members counts etcd's members.
	Members() int
	// Snapshot saves a snapshot, verifies it and returns its revision.
	Snapshot(ctx context.Context) (revision int64, err error)
	// Restore puts every member back to the last snapshot. The API server keeps running.
	Restore(ctx context.Context) error
	// UpgradeMember restarts a member, counted from 0, at the new version.
	UpgradeMember(ctx context.Context, n int) error
	// FinishUpgrade does what the runbook does after the last member, which should be to restart the API server.
	FinishUpgrade(ctx context.Context) error
	Stop()
}
