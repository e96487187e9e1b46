package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// observe reads a cluster back from its servers and holds it to the cell.
func observe(ctx context.Context, running cluster.Cluster, cell matrix.Cell) (report.Environment, error) {
	seen, err := scenarios.Observe(ctx, running.Target())
	if err != nil {
		return report.Environment{}, fmt.Errorf("reading the cluster's versions: %w", err)
	}
	env := seen
	env.Components = running.Components()
	env.Kubernetes.Requested, env.KCP.Requested = cell.Kubernetes.String(), cell.KCP.String()
	env.Etcd.Requested, env.Kine.Requested = cell.Etcd.String(), cell.Kine.String()
	byName := map[string]*report.Component{
		cluster.APIServerName: &env.Kubernetes, cluster.KCPName: &env.KCP, cluster.EtcdName: &env.Etcd, cluster.KineName: &env.Kine,
	}
	for i := range env.Components {
		if component, server := &env.Components[i], byName[env.Components[i].Name]; server != nil {
			component.Requested, component.Observed, component.Emulates = server.Requested, cmp.Or(server.Observed, component.Observed), server.Emulates
			*server = *component
			server.Role, server.Name = "", ""
		}
	}
	if err := mismatch(cell, env); err != nil {
		return report.Environment{}, fmt.Errorf("the cluster is not what the cell asks for: %w", err)
	}
	return env, nil
}

func mismatch(cell matrix.Cell, seen report.Environment) error {
	problems := []error{
		versionMismatch("Kubernetes", cell.Kubernetes, seen.Kubernetes.Observed),
		versionMismatch("kcp", cell.KCP, seen.KCP.Observed),
		versionMismatch("etcd", oldestEtcd(cell), seen.Etcd.Observed),
	}
	// kine that is built with a plain "go build" has no version, so the user's word is all there is.
	if seen.Kine.Observed != "" {
		problems = append(problems, versionMismatch("kine", cell.Kine, seen.Kine.Observed))
	}
	if !cell.Kine.IsZero() && seen.Kine.Emulates == "" {
		problems = append(problems, errors.New("asked for kine, but the store does not list itself as that"))
	}
	asked := askedGates(cell.APIServerArgs)
	for _, gate := range slices.Sorted(maps.Keys(asked)) {
		if on, observed := seen.Gates[gate]; observed && on != asked[gate] {
			problems = append(problems, fmt.Errorf("asked for %s=%t, but the API server runs with %s=%t", gate, asked[gate], gate, on))
		}
	}
	return errors.Join(problems...)
}

func versionMismatch(server string, asked matrix.Version, observed string) error {
	if asked.IsZero() {
		return nil
	}
	version, err := matrix.ParseVersion(observed)
	if err != nil {
		return fmt.Errorf("asked for %s %s, but the server gives its version as %q", server, asked, observed)
	}
	if !asked.Accepts(version) {
		return fmt.Errorf("asked for %s %s, but %s runs", server, asked, version)
	}
	return nil
}

// oldestEtcd is the version that the store as a whole must be seen at.
func oldestEtcd(cell matrix.Cell) matrix.Version {
	return slices.MinFunc(cluster.EtcdMembers(cell), func(a, b matrix.EtcdMember) int { return a.Version.Compare(b.Version) }).Version
}

func askedGates(args []string) map[string]bool {
	gates := map[string]bool{}
	for _, arg := range args {
		list, isGates := strings.CutPrefix(arg, "--feature-gates=")
		if !isGates {
			continue
		}
		for setting := range strings.SplitSeq(list, ",") {
			gate, value, _ := strings.Cut(setting, "=")
			if on, err := strconv.ParseBool(strings.TrimSpace(value)); err == nil {
				gates[strings.TrimPrefix(strings.TrimSpace(gate), "kube:")] = on
			}
		}
	}
	return gates
}
