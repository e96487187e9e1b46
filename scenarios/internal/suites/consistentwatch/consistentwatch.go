// Package consistentwatch tests that LISTs and plain watches start, deliver every event once and in order, and end clearly.
package consistentwatch

import (
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		// A new CRD's first seconds slow every create down, and this scenario needs none.
		bookmarkProgress(),
		mostRecent(),
		withBookmarks(),
		anyVersion(),
		fromList(),
		resume(),
		selectors(),
		largeEvent(),
		sameName(),
		expired(),
		prompt(),
		freshList(),
		notOlderThan(),
		paging(),
		idle(),
	}
}
