package cluster

import (
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Unsupported names each setting of the cell that is not among a backend's, so a new one is refused until it is listed.
func Unsupported(cell matrix.Cell, supported ...report.Setting) (names []string) {
	asked := cell.Asked()
	for _, setting := range matrix.Settings() {
		if slices.Contains(asked, setting.Key) && !slices.Contains(supported, setting.Key) {
			names = append(names, fmt.Sprintf("%s (%s)", setting.What, setting.Key))
		}
	}
	return names
}

// Scenarios gives those that the cell runs.
func Scenarios(cell matrix.Cell) ([]scenarios.Scenario, error) {
	return scenarios.SelectFor(cell.Asked(), cell.Suites, cell.Focus)
}

// RandomOf is the cell's seed and duration, as scenarios take them.
func RandomOf(cell matrix.Cell) scenarios.Random {
	return scenarios.Random{Seed: int64(cell.Seed), Duration: cell.Duration}
}
