package check

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/watchmatrix/watchmatrix/matrix"
)

// Options are what the user asked for.
type Options struct {
	// Kubeconfig and As are as for kubectl.
	Kubeconfig, As string
	// With no context, the current one is meant.
	Contexts    []string
	AllContexts bool
	// Direct is the path of a kubeconfig that leads past every proxy.
	Direct      string
	Etcd        EtcdAccess
	Resources   []string
	AllVersions bool
	Focus, Skip []string
	Write       bool
	Namespaces  []string
	// Sample and KnownIssues are the paths of files.
	Sample, KnownIssues string
	// These are zero unless they were asked for.
	Idle                     time.Duration
	UpgradeTo, UpgradeEtcdTo matrix.Version
}

func (o Options) validate() error {
	for _, name := range o.Namespaces {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			return fmt.Errorf("--namespace %.80q is not the name of a namespace: %s", name, problems[0])
		}
	}
	switch {
	case o.AllContexts && len(o.Contexts) > 0:
		return errors.New("--all-contexts and --context do not go together")
	case o.Sample != "" && !o.Write:
		return errors.New("--sample is an object to write, so it needs --write")
	case !o.UpgradeTo.IsZero() && o.UpgradeTo.Major() != 1:
		return fmt.Errorf("--upgrade-to %s is no version of Kubernetes: give one such as 1.34", o.UpgradeTo)
	case !o.UpgradeEtcdTo.IsZero() && (o.UpgradeEtcdTo.Major() != 3 || o.UpgradeEtcdTo.Minor() < 5 || o.UpgradeEtcdTo.Minor() > 20):
		return fmt.Errorf("--upgrade-etcd-to %s is no version to upgrade etcd to: give one such as 3.6", o.UpgradeEtcdTo)
	case !o.UpgradeEtcdTo.IsZero() && o.UpgradeTo.IsZero():
		return errors.New("--upgrade-etcd-to needs --upgrade-to: to upgrade etcd alone, give that the cluster's present version")
	case o.Idle != 0 && (o.Idle < time.Second || o.Idle > time.Hour || o.Idle%time.Second != 0):
		return fmt.Errorf("--idle %s: give whole seconds from 1s to 1h, such as 65s", o.Idle)
	}
	return nil
}
