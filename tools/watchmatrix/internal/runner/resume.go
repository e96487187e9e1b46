package runner

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// whyStale says why a stored verdict does not answer what is asked now, or is empty if it does. The plan is known
// to be the same; this covers what a plan leaves open.
func (o Options) whyStale(stored report.Cell, cell matrix.Cell, programs map[string]string) string {
	if o.Backend != e2e.Auto && stored.Backend != string(o.Backend) {
		return "it ran on the backend " + stored.Backend
	}
	for _, result := range stored.Results {
		runs := 0
		for _, count := range result.Repeats {
			runs += count
		}
		if due := runsOf(result.Scenario, o.Repeat); max(1, runs) < due {
			return fmt.Sprintf("it has %d of the %d repeats", max(1, runs), due)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		if stored.Programs[name] != programs[name] {
			return name + " has changed since"
		}
	}
	if cell.Front.Run != "" || cell.Client != nil {
		return "its front or client reads files that are not known here, and that may have changed since"
	}
	for _, image := range []string{cell.Images.Node, cell.Images.Etcd} {
		if image != "" && !strings.Contains(image, "@") {
			return "the image " + image + " is not named by its digest, and may have changed since"
		}
	}
	return ""
}

// checksums holds that of each file by its path, as many cells share a binary.
type checksums map[string]string

// ofPrograms gives the checksums of watchmatrix itself and of the cell's own binaries.
func (c checksums) ofPrograms(cell matrix.Cell) map[string]string {
	var own map[string]string
	named, _ := json.Marshal(cell.Binaries) // it is only strings
	_ = json.Unmarshal(named, &own)
	self, _ := os.Executable() // without it, no worker starts
	programs := map[string]string{"watchmatrix": c.of(self)}
	for key, path := range own {
		programs["binaries."+key] = c.of(path)
	}
	return programs
}

// of is empty for a file that cannot be read. The cell that needs it then says why.
func (c checksums) of(path string) string {
	if _, known := c[path]; known {
		return c[path]
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if sum, err := digest.FromReader(file); err == nil {
		c[path] = sum.String()
	}
	return c[path]
}
