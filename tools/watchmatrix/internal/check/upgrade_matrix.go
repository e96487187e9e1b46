package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// UpgradeMatrix is a matrix file that takes, on real servers, the steps of the cells' forecasts.
func UpgradeMatrix(cells []report.Cell) (string, error) {
	var items strings.Builder
	for i, cell := range cells {
		if lines := upgradeCell(cell); lines != nil {
			fmt.Fprintf(&items, "  # For %s.\n  - name: cluster-%d\n    %s\n", cell.ID, i+1, strings.Join(lines, "\n    "))
		}
	}
	if items.Len() == 0 {
		return "", errors.New("there is no upgrade to test: no cluster was seen to run an earlier version")
	}
	path := xslices.Filter(scenarios.Catalogue(), func(s scenarios.Scenario) bool { return s.Requires(scenarios.CapabilityUpgradePath) })
	return "# Tests an upgrade on real servers. Run it with: watchmatrix run --matrix FILE\n" +
		"# Add your own flags as apiserverArgs and etcdArgs, your reverse proxy as front, and your aggregated API server as apiService.\n" +
		"version: 1\nfocus: " + string(path[0].ID) + "\ninclude:\n" + items.String(), nil
}

// upgradeCell is nil if the forecast changes no version.
func upgradeCell(cell report.Cell) (lines []string) {
	if cell.Forecast == nil {
		return nil
	}
	var steps []string
	for _, step := range cell.Forecast.Steps {
		switch {
		case step.To == "":
			lines = append(lines, "# Taken as done: "+strings.Join(strings.Fields(step.Action), " "))
		case step.Part == report.RoleStore:
			steps = append(steps, fmt.Sprintf("    - etcd: %q", step.To))
		default:
			steps = append(steps, fmt.Sprintf("    - kubernetes: %q", step.To))
		}
	}
	if steps == nil {
		return nil
	}
	from := matrix.ObservedIn(cell.Environment).Kubernetes
	for _, server := range cell.Components {
		if version, err := matrix.ParseVersion(server.Observed); err == nil && version.Compare(from) < 0 {
			from = version
		}
	}
	return slices.Concat(lines, []string{"kubernetes: " + upstream(from)}, gatesLike(cell), storeLike(cell), []string{"upgrade:", "  steps:"}, steps)
}

// upstream leaves a vendor's suffix out.
func upstream(v matrix.Version) string {
	return fmt.Sprintf(`"%d.%d.%d"`, v.Major(), v.Minor(), v.Patch())
}

// gatesLike sets only the gates that differ from their defaults, as the others change with each step.
func gatesLike(cell report.Cell) []string {
	minor := matrix.ObservedIn(cell.Environment).Kubernetes.Minor()
	onByDefault := map[string]bool{
		"WatchList": minor == 32 || minor >= 34, "ConsistentListFromCache": minor >= 31, "ResilientWatchCacheInitialization": minor >= 31,
		"ListFromCacheSnapshot": minor >= 34, "WatchFromStorageWithoutResourceVersion": false,
	}
	var set []string
	for _, gate := range slices.Sorted(maps.Keys(onByDefault)) {
		if on, seen := cell.Gates[gate]; seen && on != onByDefault[gate] {
			set = append(set, fmt.Sprintf("%s=%t", gate, on))
		}
	}
	if set == nil {
		return nil
	}
	return []string{"apiserverArgs: --feature-gates=" + strings.Join(set, ",")}
}

// toAPatchOf35 holds for a step that may be no upgrade from a later stand-in.
func toAPatchOf35(step report.UpgradeStep) bool { return strings.HasPrefix(step.To, "3.5.") }

// storeLike gives the settings of the cell's store, or of one that behaves as it was seen to.
func storeLike(cell report.Cell) (lines []string) {
	shows := func(cause report.CauseID) bool {
		return slices.ContainsFunc(cell.Results, func(r report.Result) bool { return r.CauseID == cause })
	}
	const standIn = "  # a stand-in, as the check had no --etcd-endpoints: put in yours"
	members := "3" + standIn
	switch observed := matrix.ObservedIn(cell.Environment).Etcd; {
	case cell.Kine.Emulates != "":
		return []string{"kine: 0.17.8  # kine does not tell its release: put in yours"}
	case !observed.IsZero():
		lines = append(lines, "etcd: "+upstream(observed))
	case shows("progress-disabled"), slices.ContainsFunc(cell.Forecast.Steps, toAPatchOf35):
		lines = append(lines, `etcd: "3.5.12"`+standIn)
	default:
		lines = append(lines, `etcd: "3.5.21"`+standIn)
	}
	if seen := cell.Forecast.EtcdMembers; len(seen) > 0 {
		members = "[" + strings.Join(xslices.Map(seen, func(text string) string {
			version, _ := matrix.ParseVersion(text)
			return upstream(version)
		}), ", ") + "]"
	}
	lines = append(lines, "etcdMembers: "+members)
	if shows("etcd-denies-version") {
		lines = append(lines, "etcdAuth: true")
	}
	return lines
}
