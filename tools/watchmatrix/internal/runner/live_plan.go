package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
)

// PlanLive works out what each cluster of a fleet will run. Any error but that of ctx is bad input.
func PlanLive(ctx context.Context, tool string, fleet *check.Fleet) (*Live, error) {
	o := fleet.Options
	chosen, err := selectLive(o)
	if err != nil {
		return nil, err
	}
	all, err := scenarios.SelectFor([]report.Setting{scenarios.LiveSetting}, nil, nil)
	if err == nil {
		err = validateKnownIssues(fleet.KnownIssues, idsOf(all), scenarios.Violations())
	}
	if err != nil {
		return nil, fmt.Errorf("--known-issues: %s: %w", o.KnownIssues, err)
	}
	if err := fleet.ConnectIfAlone(ctx); err != nil {
		return nil, err
	}

	cell := report.PlannedCell{ID: "check", Scenarios: idsOf(chosen.selected)}
	if o.As != "" {
		cell.Settings = append(cell.Settings, "as "+o.As)
	}
	if len(o.Namespaces) > 0 {
		cell.Settings = append(cell.Settings, "within the namespaces "+join(o.Namespaces))
	}
	plan := report.Plan{Tool: tool, KnownIssues: len(fleet.KnownIssues) > 0}
	for _, cluster := range fleet.Clusters {
		cell.Name = cluster.Name()
		plan.Cells = append(plan.Cells, cell)
	}
	if !o.Write {
		plan.Partial = append(plan.Partial, "the check only read, which cannot show a lost or reordered event; --write adds the scenarios that write")
	}
	if namesResources(o) {
		plan.Partial = append(plan.Partial, "only the named resources were checked")
	}
	plan.Partial = append(plan.Partial, leftOutScenarios(chosen)...)
	return &Live{Plan: report.JoinChecks(plan), Scenarios: chosen.selected, fleet: fleet}, nil
}

// selectLive gives the scenarios that are safe on a live cluster, and that the options ask for.
func selectLive(o check.Options) (selection, error) {
	live := []report.Setting{scenarios.LiveSetting}
	lacksFlag := func(s scenarios.Scenario) bool { return flagNeededBy(s, o) != "" }
	for _, pattern := range o.Focus {
		matched, err := scenarios.SelectFor(live, nil, []string{pattern})
		if err != nil {
			return selection{}, err
		}
		if needed := flagNeededBy(matched[0], o); len(slices.DeleteFunc(matched, lacksFlag)) == 0 {
			return selection{}, fmt.Errorf("--focus %s needs %s", pattern, needed)
		}
	}
	patterns := slices.Clone(o.Focus)
	for _, pattern := range o.Skip {
		patterns = append(patterns, "!"+pattern)
	}
	s, err := selectScenarios(live, nil, patterns)
	if err != nil {
		return selection{}, err
	}
	// Whoever names resources is not asking about the cluster as a whole.
	unasked := func(s scenarios.Scenario) bool {
		asked := idles(s) && o.Idle != 0 || slices.Contains(s.Exercises, scenarios.ForecastSetting) && !o.UpgradeTo.IsZero()
		return s.Scope == scenarios.ScopeCluster && namesResources(o) && !asked
	}
	s.defaults = slices.DeleteFunc(slices.DeleteFunc(s.defaults, lacksFlag), unasked)
	if s.selected = slices.DeleteFunc(s.selected, lacksFlag); len(o.Focus) == 0 {
		s.selected = slices.DeleteFunc(s.selected, unasked)
	}
	switch {
	case len(s.selected) == 0:
		return selection{}, errors.New("every scenario is skipped")
	case o.Idle != 0 && !slices.ContainsFunc(s.selected, idles):
		return selection{}, errors.New("--idle is for the scenario that holds a quiet watch open, which --focus or --skip leaves out")
	}
	return s, nil
}

func flagNeededBy(s scenarios.Scenario, o check.Options) string {
	switch {
	case s.Requires(scenarios.CapabilityEtcd) && len(o.Etcd.Endpoints) == 0:
		return "--etcd-endpoints"
	case s.Requires(scenarios.CapabilityWrite) && !o.Write:
		return "--write"
	}
	return ""
}

func idles(s scenarios.Scenario) bool { return s.Cost == scenarios.CostIdles }

func namesResources(o check.Options) bool { return len(o.Resources) > 0 || o.Sample != "" }
