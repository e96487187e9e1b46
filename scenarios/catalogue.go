// Package scenarios holds the promises of LIST and WATCH, and tests them against any API server.
//
// Open a [Session] on a [Target], and run each [Scenario] of the [Catalogue] or of a [Select]ion in it. A session
// writes in namespaces and a CRD of its own.
package scenarios

import (
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/client"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/consistentwatch"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/controller"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/load"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/robustness"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/storage"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/sweep"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/upgrade"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/watchlist"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/wildcard"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Catalogue lists every scenario, in the order in which they are best run. A target that lacks what one Needs skips it.
func Catalogue() []Scenario {
	return slices.Concat(
		sweep.Scenarios(),
		consistentwatch.Scenarios(),
		watchlist.Scenarios(),
		wildcard.Scenarios(),
		upgrade.Scenarios(),
		storage.Scenarios(),
		[]Scenario{consistentwatch.Restart()},
		robustness.Scenarios(),
		// A store that fails under load may not recover.
		load.Scenarios(),
		client.Scenarios(),
		controller.Scenarios(),
	)
}

// Violations lists the codes with which a scenario can fail.
func Violations() []report.Violation { return violation.All() }

// Cause is a diagnosis that a failure can get.
type Cause = diagnosis.Cause

// Causes lists every diagnosis.
func Causes() []Cause { return diagnosis.Causes() }
