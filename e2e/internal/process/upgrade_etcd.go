package process

import (
	"context"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	// defaultUpgrade is where a cell that names no version goes, if its etcd is older. One that etcd does not let go
	// straight there goes to defaultFirstStep.
	defaultUpgrade   = "3.6"
	defaultFirstStep = "3.5"
)

// etcdUpgradeTest is a scratch instance of a cell, on which etcd is upgraded or restored.
type etcdUpgradeTest struct {
	plane *controlPlane
	etcd  *etcd
}

// upgradeVersion is the version that the cell's etcd is upgraded to, or zero if there is none.
func upgradeVersion(cell matrix.Cell) matrix.Version {
	next, _ := matrix.ParseVersion(defaultUpgrade)
	if !cell.Upgrade.To.IsZero() || cell.Etcd.Compare(next) >= 0 {
		return cell.Upgrade.To
	}
	for _, member := range cluster.EtcdMembers(cell) {
		// With no patch, defaultFirstStep is the pinned one, which is recent enough.
		from, err := semver.NewVersion(member.Version.String())
		if err == nil && member.Version.String() != defaultFirstStep && etcdbugs.CheckUpgrade(from, semver.MustParse(defaultUpgrade)) != nil {
			next, _ = matrix.ParseVersion(defaultFirstStep)
		}
	}
	return next
}

// CanUpgrade implements scenarios.EtcdUpgrades.
func (c *controlPlane) CanUpgrade() bool { return !upgradeVersion(c.spec.Cell).IsZero() }

// StartEtcdUpgrade implements scenarios.EtcdUpgrades.
func (c *controlPlane) StartEtcdUpgrade(ctx context.Context) (scenarios.EtcdUpgrade, error) {
	cell := c.spec.Cell
	cell.EtcdMembers = slices.Concat(cell.EtcdMembers, make([]matrix.EtcdMember, max(0, quorumMembers-len(cell.EtcdMembers))))
	plane, err := c.startScratch(ctx, cell)
	if err != nil {
		return nil, err
	}
	return &etcdUpgradeTest{plane: plane, etcd: componentOf[*etcd](plane.stack)}, nil
}

// Target implements scenarios.EtcdUpgrade.
func (u *etcdUpgradeTest) Target() scenarios.Target { return u.plane.target() }

// Members implements scenarios.EtcdUpgrade.
func (u *etcdUpgradeTest) Members() int { return len(u.etcd.members) }

// UpgradeMember implements scenarios.EtcdUpgrade.
func (u *etcdUpgradeTest) UpgradeMember(ctx context.Context, n int) error {
	store := u.etcd
	program, err := etcdProgram(ctx, store.spec, upgradeVersion(store.spec.Cell))
	if err != nil {
		return err
	}
	if err := store.replace(ctx, store.members[n], program); err != nil || n < len(store.members)-1 {
		return err
	}
	return store.awaitVersion(ctx, program.Version)
}

// FinishUpgrade implements scenarios.EtcdUpgrade.
func (u *etcdUpgradeTest) FinishUpgrade(ctx context.Context) error {
	if u.plane.spec.Cell.Upgrade.SkipRestart {
		return nil
	}
	server := componentOf[*apiServer](u.plane.stack)
	return server.replace(ctx, server.program)
}

// Stop implements scenarios.EtcdUpgrade.
func (u *etcdUpgradeTest) Stop() { u.plane.discard() }
