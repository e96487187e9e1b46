package process

import (
	"context"
	"slices"

	"github.com/Masterminds/semver/v3"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	// defaultUpgrade is where a cell that names no version goes, if its etcd is older. One that etcd does not let go
	// straight there goes to defaultFirstStep.
	defaultUpgrade   = "3.6"
	defaultFirstStep = "3.5"
)

// upgradeVersion is the version that the cell's etcd is upgraded to, or zero if there is none.
func upgradeVersion(cell matrix.Cell) matrix.Version {
	next, _ := matrix.ParseVersion(defaultUpgrade)
	if !cell.Upgrade.To.IsZero() || cell.Etcd.IsZero() || cell.Etcd.Compare(next) >= 0 {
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

func upgradeSteps(cell matrix.Cell, kind scenarios.UpgradeKind) []matrix.UpgradeStep {
	switch etcd, kubernetes := upgradeVersion(cell), cell.Upgrade.Kubernetes; {
	case kind == scenarios.UpgradeOfEtcd && !etcd.IsZero():
		return []matrix.UpgradeStep{{Etcd: etcd}}
	case kind == scenarios.UpgradeOfAPIServers && !kubernetes.IsZero():
		return []matrix.UpgradeStep{{Kubernetes: kubernetes}}
	case kind == scenarios.UpgradeOfPath:
		return cell.Upgrade.Steps
	}
	return nil
}

func stepProgram(ctx context.Context, spec cluster.Spec, step matrix.UpgradeStep) (binaries.Binary, error) {
	if step.Etcd.IsZero() {
		return spec.Binaries.Get(ctx, binaries.KubeAPIServer, step.Kubernetes)
	}
	return etcdProgram(ctx, spec, step.Etcd)
}

// Steps implements scenarios.Upgrades.
func (c *controlPlane) Steps(kind scenarios.UpgradeKind) (steps []scenarios.UpgradeStep) {
	asked := upgradeSteps(c.spec.Cell, kind)
	for n, step := range asked {
		replacedNext := n+1 < len(asked) && asked[n+1].Etcd.IsZero()
		steps = append(steps, scenarios.UpgradeStep{
			Etcd: step.Etcd.String(), Kubernetes: step.Kubernetes.String(), Restart: !c.spec.Cell.Upgrade.SkipRestart && !replacedNext,
		})
	}
	return steps
}

// StartUpgrade implements scenarios.Upgrades.
func (c *controlPlane) StartUpgrade(ctx context.Context, kind scenarios.UpgradeKind) (scenarios.Upgrade, error) {
	cell := c.spec.Cell
	if kind != scenarios.UpgradeOfPath {
		cell.Front, cell.APIService = matrix.Front{}, matrix.APIService{}
	}
	if kind == scenarios.UpgradeOfEtcd {
		cell.EtcdMembers = slices.Concat(cell.EtcdMembers, make([]matrix.EtcdMember, max(0, quorumMembers-len(cell.EtcdMembers))))
	}
	cell.Client = nil
	plane, err := c.newScratch("upgrade", cell, c.supervisor.Nested())
	if err != nil {
		return nil, err
	}
	plane.twoAPIServers = kind != scenarios.UpgradeOfEtcd
	if err := plane.start(ctx, plane.environment, definitionsOf(cell)...); err != nil {
		plane.discard()
		return nil, err
	}
	u := &upgrade{plane: plane, etcd: componentOf[*etcd](plane.stack), pair: componentOf[*pair](plane.stack)}
	if u.servers = []*apiServer{componentOf[*apiServer](plane.stack)}; u.pair != nil {
		u.servers = u.pair.servers[:]
	}
	return u, nil
}

// upgrade implements scenarios.Upgrade on a scratch instance of a cell.
type upgrade struct {
	plane   *controlPlane
	servers []*apiServer
	// etcd is nil on kine, and pair with one API server.
	etcd *etcd
	pair *pair
}

func (u *upgrade) Target() scenarios.Target { return u.plane.target() }

func (u *upgrade) APIServers() []*rest.Config {
	return xslices.Map(u.servers, func(s *apiServer) *rest.Config { return s.endpoint().config })
}

func (u *upgrade) Members() int { return len(u.etcd.members) }

func (u *upgrade) UpgradeMember(ctx context.Context, n int, version string) error {
	to, err := matrix.ParseVersion(version)
	if err != nil {
		return err
	}
	program, err := etcdProgram(ctx, u.plane.spec, to)
	if err != nil {
		return err
	}
	// In a half-finished upgrade, some members are ahead already.
	if member := u.etcd.members[n]; member.program.Version.Compare(program.Version) <= 0 {
		err = u.etcd.replace(ctx, member, program)
	}
	if err != nil || n < u.Members()-1 {
		return err
	}
	return u.etcd.awaitVersions(ctx)
}

func (u *upgrade) RestartAPIServer(ctx context.Context, n int, version string) error {
	program := u.servers[n].program
	if version != "" {
		to, err := matrix.ParseVersion(version)
		if err != nil {
			return err
		}
		if program, err = u.plane.spec.Binaries.Get(ctx, binaries.KubeAPIServer, to); err != nil {
			return err
		}
	}
	if u.pair != nil {
		u.pair.firstIsOut.Store(n == 0)
		defer u.pair.firstIsOut.Store(false)
	}
	return u.servers[n].replace(ctx, program)
}

func (u *upgrade) Stop() { u.plane.discard() }
