package labels

import (
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestFilterRunsAnOptInScenarioOnlyIfItAsksForIt(t *testing.T) {
	all := []scenarios.Scenario{
		{ID: "mixed/usual", Needs: []scenarios.Capability{scenarios.CapabilityWrite}},
		{ID: "mixed/rare", Needs: []scenarios.Capability{scenarios.CapabilityWrite}, Cost: scenarios.CostServers, OptIn: true},
		{ID: "heavy/rare", Cost: scenarios.CostWholeMachine, OptIn: true},
	}
	for filter, want := range map[string][]string{
		"":                          {"mixed/usual"},
		"mixed":                     {"mixed/usual"},
		"!heavy":                    {"mixed/usual"},
		"!cost:quick":               nil,
		"needs:write":               {"mixed/usual"},
		"Heavy":                     {"heavy/rare"},
		"mixed || heavy":            {"mixed/usual", "heavy/rare"},
		"mixed && opt-in":           {"mixed/rare"},
		"mixed || opt-in":           {"mixed/usual", "mixed/rare", "heavy/rare"},
		"cost:servers":              {"mixed/rare"},
		"cost: containsAny servers": {"mixed/rare"},
	} {
		var run []string
		for _, s := range Offered(all, filter) {
			if types.MustParseLabelFilter(filter)(Of(s)) {
				run = append(run, string(s.ID))
			}
		}
		NewWithT(t).Expect(run).To(Equal(want), filter)
	}
}

func TestGinkgoAcceptsEveryLabelOfTheCatalogue(t *testing.T) {
	for _, s := range scenarios.Catalogue() {
		for _, label := range Of(s) {
			NewWithT(t).Expect(types.ValidateAndCleanupLabel(label, types.CodeLocation{})).To(Equal(label))
		}
	}
}
