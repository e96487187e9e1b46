package scenarios_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestSelect(t *testing.T) {
	g := NewWithT(t)
	selected := func(suites, focus string) (ids []string) {
		list, err := scenarios.Select(strings.Fields(suites), strings.Fields(focus))
		g.Expect(err).NotTo(HaveOccurred())
		for _, scenario := range list {
			ids = append(ids, string(scenario.ID))
		}
		return ids
	}
	g.Expect(selected("", "")).To(Equal(selected("storage wildcard watchlist consistent-watch", "")))
	g.Expect(selected("", "")).NotTo(ContainElement(BeElementOf("watchlist/aggregated", "wildcard/replicas", "upgrade/rolling")))
	g.Expect(selected("all", "")).To(ContainElements("upgrade/rolling", "consistent-watch/idle", "load/burst"))
	g.Expect(selected("all", "")).NotTo(ContainElement(BeElementOf("sweep/resource", "client/close")))
	g.Expect(selected("upgrade", "")).To(ContainElement("upgrade/rolling"))
	g.Expect(selected("", "watchlist/*")).To(ContainElements("watchlist/stream", "watchlist/aggregated"))
	g.Expect(selected("", "*recent")).To(Equal([]string{"consistent-watch/most-recent", "wildcard/most-recent"}))
	g.Expect(selected("wildcard", "*recent")).To(Equal([]string{"wildcard/most-recent"}))

	g.Expect(scenarios.Select([]string{"banana"}, nil)).Error().To(MatchError(And(ContainSubstring(`"banana"`), ContainSubstring("watchlist"))))
	g.Expect(scenarios.Select(nil, []string{"watchlist/stream", "["})).Error().To(MatchError(ContainSubstring(`"[" matches no scenario`)))
	g.Expect(scenarios.Select(nil, []string{"client/close"})).Error().To(MatchError(ContainSubstring("need a program to test")))
	g.Expect(scenarios.Select([]string{"storage"}, []string{"watchlist/stream"})).Error().To(HaveOccurred())
}

func TestIDsAreUnique(t *testing.T) {
	catalogue := scenarios.Catalogue()
	for i, scenario := range catalogue {
		if slices.IndexFunc(catalogue, func(s scenarios.Scenario) bool { return s.ID == scenario.ID }) != i {
			t.Errorf("%s is listed twice", scenario.ID)
		}
	}
}
