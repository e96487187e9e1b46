// Package controller tests a program that writes. It repeats a workload with one fault at one point, and compares the
// objects after each step with those of the program's own runs with no fault.
package controller

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// defaultDuration is for how long new points are begun.
const defaultDuration = 5 * time.Minute

// Scenarios lists the suite.
func Scenarios() (list []suite.Scenario) {
	for _, s := range []scenario{crashAfterWrite(), lostResponse(), writeConflict(), writeError(), missedChange(), staleCache()} {
		list = append(list, suite.Scenario{
			ID: s.id, Promise: s.promise, Needs: []suite.Capability{suite.Write, suite.Program, suite.GarbageCollector},
			Cost: suite.WholeMachine, Scope: suite.Controller, Background: true,
			Exercises: []report.Setting{"seed", "duration", "clients.workload"}, Run: s.run,
		})
	}
	return list
}

// scenario is what differs between the scenarios of this suite.
type scenario struct {
	id      report.ScenarioID
	promise string
	// correctController is what one does. It begins the fix of a divergence.
	correctController string
	points            func(*clientrun.Reference) []clientrun.Point
	// noPoint says why the scenario does not apply to a program that offers none.
	noPoint string
}

func (s scenario) run(t *suite.T) {
	t.OnFailure(func(ctx context.Context, result *report.Result) {
		if t.Diagnose(ctx, result); result.Violation != violation.NeverSettles {
			result.Remedy = "a correct controller " + s.correctController + "\n" + result.Remedy
		}
	})
	t.Program.Preflight(t.T)
	reference := t.Program.Reference(t.T)
	all := s.points(reference)
	switch {
	case len(reference.Writes) == 0 && len(all) == 0:
		t.Errorf("the program's runs with no fault have no write in common")
	case len(all) == 0:
		t.Inapplicablef("%s", s.noPoint)
	}
	seed, limit := t.Seed(), cmp.Or(t.Target.Random.Duration, defaultDuration)
	chosen := spread(all, seed)
	if id := t.Target.Random.Point; id != "" {
		if chosen = xslices.Filter(all, func(p clientrun.Point) bool { return p.ID == id }); len(chosen) == 0 {
			t.Errorf("this run has no point %q; it has %s", id, strings.Join(xslices.Map(all, func(p clientrun.Point) string { return p.ID }), ", "))
		}
	}

	tally := reference.Try(t.T, path.Base(string(s.id)), chosen, limit)
	t.Notef("tried %d of %d points", tally.Tried, len(all))
	t.Adopt(tally.Worst)
	if tally.Missed > 0 {
		t.Notef("at %d points, the program did not make that write again", tally.Missed)
	}
	if tally.Tried+tally.Missed < len(chosen) {
		t.Notef("--duration %s ran out; the points were drawn from the seed %d", limit, seed)
	}
	if tally.Tried == 0 || tally.Missed > tally.Tried {
		t.Errorf("the fault landed at only %d of %d points: the program's writes differ too much from run to run", tally.Tried, tally.Tried+tally.Missed)
	}
}
