package check

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Options are what the user asked for.
type Options struct {
	Access
	// Direct is the path of a kubeconfig that leads past every proxy.
	Direct      string
	Etcd        EtcdAccess
	Resources   []string
	AllVersions bool
	Focus, Skip []string
	Write       bool
	Namespaces  []string
	// Sample is the path of a file of objects.
	Sample string
	// Idle and UpgradeTo are zero unless they were asked for.
	Idle      time.Duration
	UpgradeTo matrix.Version
}

func (o Options) validate() error {
	for _, name := range o.Namespaces {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			return fmt.Errorf("--namespace %.80q is not the name of a namespace: %s", name, problems[0])
		}
	}
	switch {
	case o.Sample != "" && !o.Write:
		return errors.New("--sample is an object to write, so it needs --write")
	case !o.UpgradeTo.IsZero() && o.UpgradeTo.Major() != 1:
		return fmt.Errorf("--upgrade-to %s is no version of Kubernetes: give one such as 1.34", o.UpgradeTo)
	case o.Idle != 0 && (o.Idle < time.Second || o.Idle > time.Hour || o.Idle%time.Second != 0):
		return fmt.Errorf("--idle %s: give whole seconds from 1s to 1h, such as 65s", o.Idle)
	}
	return nil
}

func (o Options) namesResources() bool { return len(o.Resources) > 0 || o.Sample != "" }

// selectScenarios gives those that are safe on a live cluster, and that the options ask for.
func (o Options) selectScenarios() ([]scenarios.Scenario, error) {
	live := []report.Setting{scenarios.LiveSetting}
	for _, pattern := range o.Focus {
		matched, err := scenarios.SelectFor(live, nil, []string{pattern})
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(matched, func(s scenarios.Scenario) bool { return o.flagNeededBy(s) == "" }) {
			return nil, fmt.Errorf("--focus %s needs %s", pattern, o.flagNeededBy(matched[0]))
		}
	}
	patterns := slices.Clone(o.Focus)
	for _, pattern := range o.Skip {
		patterns = append(patterns, "!"+pattern)
	}
	selected, err := scenarios.SelectFor(live, nil, patterns)
	if err != nil {
		return nil, err
	}
	selected = slices.DeleteFunc(selected, func(s scenarios.Scenario) bool {
		asked := idles(s) && o.Idle != 0 || slices.Contains(s.Exercises, scenarios.ForecastSetting) && !o.UpgradeTo.IsZero()
		unasked := s.Scope == scenarios.ScopeCluster && !asked
		return o.flagNeededBy(s) != "" || unasked && o.namesResources() && len(o.Focus) == 0
	})
	switch {
	case len(selected) == 0:
		return nil, errors.New("every scenario is skipped")
	case o.Idle != 0 && !slices.ContainsFunc(selected, idles):
		return nil, errors.New("--idle is for the scenario that holds a quiet watch open, which --focus or --skip leaves out")
	}
	return selected, nil
}

func (o Options) flagNeededBy(s scenarios.Scenario) string {
	switch {
	case s.Requires(scenarios.CapabilityEtcd) && len(o.Etcd.Endpoints) == 0:
		return "--etcd-endpoints"
	case s.Requires(scenarios.CapabilityWrite) && !o.Write:
		return "--write"
	}
	return ""
}

func idles(s scenarios.Scenario) bool { return s.Cost == scenarios.CostIdles }

// partial gives the reasons why the check is not the whole one.
func (o Options) partial() (reasons []string) {
	add := func(when bool, reason string) {
		if when {
			reasons = append(reasons, reason)
		}
	}
	add(!o.Write, "the check only read, which cannot show a lost or reordered event; --write adds the scenarios that write")
	add(o.namesResources(), "only the named resources were checked")
	add(len(o.Focus) > 0, "--focus leaves out all but "+strings.Join(o.Focus, ", "))
	add(len(o.Skip) > 0, "--skip leaves out "+strings.Join(o.Skip, ", "))
	return reasons
}

// rerun is the least command that gives the result again.
func (o Options) rerun(result report.Result, out string) string {
	words := []string{"watchmatrix", "check"}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, "--"+flag+"="+value)
		}
	}
	add("kubeconfig", o.Kubeconfig)
	add("context", o.Context)
	add("as", o.As)
	add("direct", o.Direct)
	add("namespace", strings.Join(o.Namespaces, ","))
	scenario, _ := scenarios.Lookup(result.Scenario)
	if scenario.Scope == scenarios.ScopeEachResource {
		add("resource", result.Resource)
	} else {
		add("focus", string(result.Scenario))
	}
	if idles(scenario) && o.Idle == 0 {
		add("idle", "65s")
	} else if idles(scenario) {
		add("idle", o.Idle.String())
	}
	if scenario.Requires(scenarios.CapabilityWrite) {
		words = append(words, "--write")
		add("resource", strings.Join(o.Resources, ","))
		add("sample", o.Sample)
	}
	add("etcd-endpoints", strings.Join(o.Etcd.Endpoints, ","))
	add("etcd-cacert", o.Etcd.CACert)
	add("etcd-cert", o.Etcd.Cert)
	add("etcd-key", o.Etcd.Key)
	add("etcd-prefix", o.Etcd.Prefix)
	add("out", filepath.Join(out, resultfile.AsideDir))
	return shellescape.QuoteCommand(words)
}
