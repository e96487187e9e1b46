package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

const maxUpgradeSteps = 20

// UpgradeStep takes either etcd or the API servers to a version.
type UpgradeStep struct {
	Etcd       Version `json:"etcd,omitzero"`
	Kubernetes Version `json:"kubernetes,omitzero"`
}

// String is the step as a matrix file has it.
func (s UpgradeStep) String() string {
	if s.Etcd.IsZero() {
		return fmt.Sprintf("{kubernetes: %s}", s.Kubernetes)
	}
	return fmt.Sprintf("{etcd: %s}", s.Etcd)
}

func describeSteps(steps []UpgradeStep) string {
	return lineIf(len(steps) > 0, "["+strings.Join(xslices.Map(steps, UpgradeStep.String), ", ")+"]")
}

type stepKeys struct {
	Etcd       scalar `yaml:"etcd"`
	Kubernetes scalar `yaml:"kubernetes"`
}

func parseStep(item mapping[stepKeys]) ([]UpgradeStep, error) {
	var step UpgradeStep
	if item.keys.Etcd.isSet() == item.keys.Kubernetes.isSet() {
		return nil, errorAt(item.line, `a step upgrades either "etcd" or "kubernetes"`)
	}
	err := cmp.Or(set(&step.Etcd, item.keys.Etcd, etcdAxis().parse), set(&step.Kubernetes, item.keys.Kubernetes, kubernetesAxis().parse))
	return []UpgradeStep{step}, err
}

// checkUpgradePath refuses a path that upstream does not support, and gives the nearest one that it does.
func (c Cell) checkUpgradePath() error {
	kubernetes, etcd := c.Kubernetes, c.Etcd
	if len(c.EtcdMembers) > 0 {
		etcd = slices.MinFunc(xslices.Map(c.EtcdMembers, func(m EtcdMember) Version { return cmp.Or(m.Version, c.Etcd) }), compareLatest)
	}
	var nearest []UpgradeStep
	var refusal error
	for n, step := range c.Upgrade.Steps {
		from, to, missing := &kubernetes, step.Kubernetes, missingKubernetesSteps
		if to.IsZero() {
			from, to, missing = &etcd, step.Etcd, missingEtcdSteps
		}
		switch {
		case from.IsZero():
			return fmt.Errorf("step %d of upgrade.steps is %s, and the cell has no such server", n+1, step)
		case compareLatest(to, *from) <= 0:
			return fmt.Errorf("step %d of upgrade.steps is %s, which is no upgrade from %s; a version with no patch means the latest", n+1, step, from)
		}
		before, why := missing(*from, to)
		if why != nil && refusal == nil {
			refusal = fmt.Errorf("step %d of upgrade.steps: %w", n+1, why)
		}
		nearest, *from = append(append(nearest, before...), step), to
	}
	if refusal != nil && len(nearest) <= maxUpgradeSteps {
		return fmt.Errorf("%w; the nearest supported path is %s", refusal, describeSteps(nearest))
	}
	return refusal
}

func missingKubernetesSteps(from, to Version) (steps []UpgradeStep, why error) {
	for minor := from.minor + 1; minor < to.minor && len(steps) <= maxUpgradeSteps; minor++ {
		steps = append(steps, UpgradeStep{Kubernetes: Version{major: from.major, minor: minor}})
		why = fmt.Errorf("an API server cannot go from %s to %s, which skips a minor version", from, to)
	}
	return steps, why
}

func missingEtcdSteps(from, to Version) (steps []UpgradeStep, why error) {
	for minor := from.minor; minor < to.minor && len(steps) <= maxUpgradeSteps; minor++ {
		next := Version{major: from.major, minor: minor + 1}
		if err := etcdbugs.CheckUpgrade(from.latest(), next.latest()); minor > from.minor || err != nil {
			steps = append(steps, UpgradeStep{Etcd: Version{major: from.major, minor: minor}})
		}
	}
	if to.minor > from.minor+1 {
		return steps, fmt.Errorf("etcd does not support an upgrade from %s to %s, which skips a minor version", from, to)
	}
	return steps, etcdbugs.CheckUpgrade(from.latest(), to.latest())
}

// latest takes a minor for a patch that is later than any real one.
func (v Version) latest() *semver.Version {
	if !v.hasPatch {
		v.patch = 999
	}
	return v.release()
}

func compareLatest(a, b Version) int { return cmp.Or(a.latest().Compare(b.latest()), a.Compare(b)) }
