package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	// rehearsalMembers is the fewest that keep a quorum while one is down.
	rehearsalMembers = 3
	// defaultUpgrade is where a cell that names no version goes, if its etcd is older.
	defaultUpgrade = "3.6"
	// memberGrace is short of the 7 s that etcd waits for open watches. A leader is so lost without a hand-over.
	memberGrace = 2 * time.Second
)

// rehearsal is a copy of a cell, on which etcd is upgraded or restored.
type rehearsal struct {
	plane *controlPlane
}

// upgradeVersion is the version that the cell's etcd is upgraded to, or zero if there is none.
func upgradeVersion(cell matrix.Cell) matrix.Version {
	if next, err := matrix.ParseVersion(defaultUpgrade); err == nil && cell.Upgrade.To.IsZero() && cell.Etcd.Compare(next) < 0 {
		return next
	}
	return cell.Upgrade.To
}

// CanUpgrade implements scenarios.Upgrades.
func (c *controlPlane) CanUpgrade() bool { return !upgradeVersion(c.spec.Cell).IsZero() }

// StartRehearsal implements scenarios.Upgrades.
func (c *controlPlane) StartRehearsal(ctx context.Context) (scenarios.Rehearsal, error) {
	name := fmt.Sprintf("rehearsal-%d", c.rehearsals.Add(1))
	copied := &site{spec: c.spec, family: c.family.Branch(), keys: c.keys, dir: filepath.Join(c.dir, name), prefix: name + "-"}
	members := c.spec.Cell.EtcdMembers
	copied.spec.Cell.EtcdMembers = slices.Concat(members, make([]matrix.EtcdMember, max(0, rehearsalMembers-len(members))))
	r := &rehearsal{plane: &controlPlane{site: copied}}
	if err := r.plane.start(ctx); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Target implements scenarios.Rehearsal.
func (r *rehearsal) Target() scenarios.Target {
	return scenarios.Target{Config: r.plane.server.config(), Etcd: r.plane.etcd, MemberDialer: r.plane.etcd}
}

// Members implements scenarios.Rehearsal.
func (r *rehearsal) Members() int { return len(r.plane.etcd.members) }

// UpgradeMember implements scenarios.Rehearsal.
func (r *rehearsal) UpgradeMember(ctx context.Context, n int) error {
	store := r.plane.etcd
	program, err := etcdProgram(ctx, store.spec, upgradeVersion(store.spec.Cell))
	if err != nil {
		return err
	}
	m := store.members[n]
	m.process.Terminate(memberGrace)
	m.program = program
	if err := store.run(ctx, m); err != nil || n < len(store.members)-1 {
		return err
	}
	return store.awaitVersion(ctx, program.Version)
}

// FinishUpgrade implements scenarios.Rehearsal.
func (r *rehearsal) FinishUpgrade(ctx context.Context) error {
	if r.plane.spec.Cell.Upgrade.SkipRestart {
		return nil
	}
	return r.plane.server.Restart(ctx)
}

// Stop implements scenarios.Rehearsal.
func (r *rehearsal) Stop() {
	r.plane.family.Kill()
	_ = os.RemoveAll(r.plane.dir) // what is left goes with the cell's folder
}
