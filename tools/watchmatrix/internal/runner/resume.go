package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// whyStale says why a stored verdict does not answer what is asked now, or is empty if it does. The plan is known
// to be the same; this covers what a plan leaves open.
func (o Options) whyStale(stored report.Cell, cell matrix.Cell, inputs map[string]string) string {
	if o.Backend != e2e.Auto && stored.Backend != string(o.Backend) {
		return "it ran on the backend " + stored.Backend
	}
	for _, result := range stored.Results {
		if result.Seed != 0 && (cell.Seed == 0 || o.Shrink) {
			return "its faults are drawn anew, or are to be shrunk"
		}
		runs := 0
		for _, count := range result.Repeats {
			runs += count
		}
		if due := runsOf(result.Scenario, o.Repeat); max(1, runs) < due {
			return fmt.Sprintf("it has %d of the %d repeats", max(1, runs), due)
		}
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(inputs)), slices.Sorted(maps.Keys(stored.Programs))) {
		if stored.Programs[name] == inputs[name] {
			continue
		}
		if strings.HasPrefix(name, "-") {
			name = "a file of " + name
		}
		return name + " has changed since"
	}
	if o.Exec != "" {
		return "the command of --exec reads files that are not known here, and that may have changed since"
	}
	if cell.RunsUsersLines() {
		return "its front, client or apiService reads files that are not known here, and that may have changed since"
	}
	for _, image := range []string{cell.Images.Node, cell.Images.Etcd} {
		if image != "" && !strings.Contains(image, "@") {
			return "the image " + image + " is not named by its digest, and may have changed since"
		}
	}
	return ""
}
