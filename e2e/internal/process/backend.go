// Package process runs a cell's real servers as child processes on loopback.
package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/aggregated"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Backend is the process backend.
type Backend struct{}

// Refusal implements cluster.Backend.
func (Backend) Refusal(cell matrix.Cell) error {
	var refusals []error
	unsupported := cluster.Unsupported(cell,
		"kcp", "progressNotify", "apiserverArgs", "etcdArgs", "binaries.apiserver", "binaries.kcp", "binaries.etcd",
		"kine", "kineArgs", "binaries.kine",
		"etcdAuth", "etcdProxy", "etcdMembers", "etcdMembers.advertiseHost", "aggregated", "front", "clients",
		"upgrade.to", "upgrade.kubernetes", "upgrade.skipRestart", "upgrade.skipRevisionBump",
	)
	if len(unsupported) > 0 {
		refusals = append(refusals, fmt.Errorf("the process backend cannot honour %s: name binaries instead, or use --backend kind", strings.Join(unsupported, ", nor ")))
	}
	for _, member := range cell.EtcdMembers {
		if ip := net.ParseIP(member.AdvertiseHost); ip != nil && !ip.IsLoopback() {
			refusals = append(refusals, fmt.Errorf("the process backend stays on loopback, so no etcd member can advertise %s", ip))
		}
	}
	_, unread := readClientFiles(cell.Client)
	return errors.Join(append(refusals, unread, cell.CheckStore(), cluster.RefuseWiring(cell))...)
}

// Prepare implements cluster.Backend.
func (Backend) Prepare(ctx context.Context, spec cluster.Spec) error {
	for _, l := range linksOf(spec.Cell) {
		if l.prepare == nil {
			continue
		}
		if err := l.prepare(ctx, spec); err != nil {
			return err
		}
	}
	if !spec.Cell.KCP.IsZero() {
		return nil
	}
	selected, err := cluster.Scenarios(spec.Cell)
	if err != nil {
		return err
	}
	for _, scenario := range selected {
		if err := prepareFor(ctx, spec, scenario); err != nil {
			return err
		}
	}
	return nil
}

// prepareFor gets the further programs that a scenario would otherwise wait for within the cell's deadline.
func prepareFor(ctx context.Context, spec cluster.Spec, scenario scenarios.Scenario) (err error) {
	to := upgradeVersion(spec.Cell)
	upgrades := !to.IsZero() && !spec.Cell.Etcd.IsZero() && scenario.Requires(scenarios.CapabilityNewerEtcd)
	if upgrades {
		if _, err := etcdProgram(ctx, spec, to); err != nil {
			return err
		}
	}
	switch {
	case scenario.Requires(scenarios.CapabilityNewerAPIServer) && !spec.Cell.Upgrade.Kubernetes.IsZero():
		_, err = nextAPIServerProgram(ctx, spec)
	case scenario.Requires(scenarios.CapabilityAggregator):
		_, err = aggregated.Build(ctx, spec.Binaries)
	case scenario.Requires(scenarios.CapabilitySnapshots) && !spec.Cell.Etcd.IsZero() && (upgrades || !scenario.Requires(scenarios.CapabilityNewerEtcd)):
		_, err = etcdutlProgram(ctx, spec)
	}
	return err
}

// Create implements cluster.Backend.
func (Backend) Create(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	plane, err := startControlPlane(ctx, spec)
	if err != nil {
		return nil, err
	}
	return plane, nil
}

// Remove implements cluster.Backend. The caller's child.Sweep has ended the servers.
func (Backend) Remove(context.Context, string, string) error { return nil }
