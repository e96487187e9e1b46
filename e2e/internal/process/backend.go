// Package process runs a cell's real servers as child processes on loopback.
package process

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Backend is the process backend.
type Backend struct{}

// Validate implements cluster.Backend.
func (Backend) Validate(cell matrix.Cell) error {
	var supported []report.Setting
	var problems []error
	for _, d := range definitions() {
		supported = append(supported, d.settings...)
		if d.validate != nil {
			problems = append(problems, d.validate(cell))
		}
	}
	var refusal error
	if unsupported := cluster.Unsupported(cell, supported...); len(unsupported) > 0 {
		refusal = fmt.Errorf("the process backend cannot honour %s: name binaries instead, or use --backend kind", strings.Join(unsupported, ", nor "))
	}
	return errors.Join(refusal, errors.Join(problems...), cell.CheckStore(), cluster.ValidateWiring(cell))
}

// Prepare implements cluster.Backend.
func (Backend) Prepare(ctx context.Context, spec cluster.Spec) error {
	for _, d := range definitionsOf(spec.Cell) {
		if d.prepare == nil {
			continue
		}
		if err := d.prepare(ctx, spec); err != nil {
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
	var steps []matrix.UpgradeStep
	for capability, kind := range map[scenarios.Capability]scenarios.UpgradeKind{
		scenarios.CapabilityNewerEtcd: scenarios.UpgradeOfEtcd, scenarios.CapabilityNewerAPIServer: scenarios.UpgradeOfAPIServers,
		scenarios.CapabilityUpgradePath: scenarios.UpgradeOfPath,
	} {
		if scenario.Requires(capability) {
			steps = upgradeSteps(spec.Cell, kind)
		}
	}
	for _, step := range steps {
		if _, err := stepProgram(ctx, spec, step); err != nil {
			return err
		}
	}
	switch {
	case scenario.Requires(scenarios.CapabilityAggregator):
		_, err = aggregatedProgram(ctx, spec.Binaries)
	case scenario.Requires(scenarios.CapabilitySnapshots) && !spec.Cell.Etcd.IsZero() && (len(steps) > 0 || !scenario.Requires(scenarios.CapabilityNewerEtcd)):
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
