package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Events have no watch cache, so sweep/cache cannot apply to them.
func TestCheckLeavesANamedScenarioThatCannotApplyUntested(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.21")
	const check = "watchmatrix check --resource events "
	untested := HaveField("Untested", ConsistOf(HaveField("Scenario", report.ScenarioID("sweep/cache"))))

	c.Expect(c.run(3, check+"--focus sweep/cache,sweep/resource --strict").out()).To(ContainSubstring("PASS (partial)"))
	c.Expect(c.cell("_artifacts", "check")).To(untested)

	c.run(3, check+"--focus sweep/cache")
	c.Expect(c.cell("_artifacts", "check")).To(untested)

	c.Expect(c.run(0, check+"--strict").out()).To(ContainSubstring("does not apply"))
}
