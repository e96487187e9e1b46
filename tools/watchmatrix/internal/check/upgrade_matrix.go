package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// UpgradeMatrix is a matrix file that makes, on real servers, each step of the upgrades that the cells forecast.
func UpgradeMatrix(cells []report.Cell, to matrix.Version) (string, error) {
	var steps strings.Builder
	var focus []string
	for _, scenario := range scenarios.Catalogue() {
		if scenario.Requires(scenarios.CapabilityNewerAPIServer) {
			focus = append(focus, string(scenario.ID))
		}
	}
	for i, cell := range cells {
		from := matrix.ObservedIn(cell.Environment).Kubernetes
		for _, server := range cell.Components {
			if version, err := matrix.ParseVersion(server.Observed); err == nil && version.Compare(from) < 0 {
				from = version
			}
		}
		for minor := from.Minor(); !from.IsZero() && minor < to.Minor(); minor++ {
			fmt.Fprintf(&steps, "  # For %s.\n  - name: cluster-%d\n    kubernetes: \"1.%d\"\n    upgrade: {kubernetes: \"1.%d\"}\n    focus: [%s]\n",
				cell.ID, i+1, minor, minor+1, strings.Join(focus, ", "))
			for _, line := range storeLike(cell) {
				fmt.Fprintf(&steps, "    %s\n", line)
			}
		}
	}
	if steps.Len() == 0 {
		return "", fmt.Errorf("there is no upgrade to test: no cluster was seen to run a minor version before %s", to)
	}
	return "# Tests an upgrade on real servers. Run it with: watchmatrix run --matrix FILE\n" +
		"# The servers have their default flags. Add your own as apiserverArgs and etcdArgs, and your reverse proxy as front.\n" +
		"version: 1\ninclude:\n" + steps.String(), nil
}

// storeLike gives the settings of the cell's store, or of one that behaves as it was seen to.
func storeLike(cell report.Cell) (lines []string) {
	shows := func(cause report.CauseID) bool {
		return slices.ContainsFunc(cell.Results, func(r report.Result) bool { return r.CauseID == cause })
	}
	if emulated, err := matrix.ParseVersion(cell.Kine.Emulates); err == nil {
		return []string{"kine: 0.17.8  # kine does not tell its release: put in yours", "kineArgs: --emulated-etcd-version=" + emulated.String()}
	}
	const standIn = "  # a stand-in that behaves as your store was seen to: put in yours"
	etcd := `"3.5.21"` + standIn
	if observed := matrix.ObservedIn(cell.Environment).Etcd; shows("progress-disabled") || shows("second-store") {
		etcd = `"3.5.12"` + standIn
	} else if !observed.IsZero() {
		etcd = fmt.Sprintf("%q", observed)
	} else if cell.Forecast == nil || cell.Forecast.Verdict == report.Unknown {
		etcd = `"3.5.21"  # a guess: put in yours`
	}
	lines = []string{"etcd: " + etcd}
	if shows("progress-dropped") {
		lines = append(lines, "etcdProxy: true")
	}
	if shows("etcd-denies-version") {
		lines = append(lines, "etcdAuth: true")
	}
	return lines
}
