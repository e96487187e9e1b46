package controller

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
)

// atEachWrite gives the fault at each of the writes. An ID such as "2-update-widgets.example.com-status-1" is the first
// update of a Widget's status in the second step.
func atEachWrite(writes []clientrun.Write, fault clientrun.Point) []clientrun.Point {
	return xslices.Map(writes, func(write clientrun.Write) clientrun.Point {
		fault.Kind = strings.NewReplacer(" ", "-", "/", "-").Replace(write.String())
		fault.ID, fault.Step, fault.Write = fmt.Sprintf("%d-%s-%d", write.Step+1, fault.Kind, write.Nth), write.Step, write
		return fault
	})
}

// atEachStep gives a fault at each step from the first one on.
func atEachStep(reference *clientrun.Reference, first int, kind string, fault func(step int) clientrun.Point) (points []clientrun.Point) {
	for step := first; step < reference.Steps(); step++ {
		point := fault(step)
		point.ID, point.Kind, point.Step = fmt.Sprintf("%d-%s", step+1, kind), kind, step
		points = append(points, point)
	}
	return points
}

// spread shuffles the points, and then lets their kinds take turns, so that a run which is cut short has some of each.
func spread(points []clientrun.Point, seed int64) (order []clientrun.Point) {
	points = slices.Clone(points)
	rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	kinds := xslices.GroupBy(points, func(p clientrun.Point) string { return p.Kind })
	for turn := 0; len(order) < len(points); turn++ {
		for _, alike := range kinds {
			if turn < len(alike) {
				order = append(order, alike[turn])
			}
		}
	}
	return order
}
