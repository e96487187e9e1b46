package integration

import (
	"maps"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func expectsToFail(id report.ScenarioID) func(matrix.Cell) bool {
	return func(cell matrix.Cell) bool {
		return slices.ContainsFunc(cell.KnownIssues, func(issue matrix.KnownIssue) bool { return issue.Covers(string(id)) })
	}
}

func TestEveryScenarioIsSeenToFail(t *testing.T) {
	g := NewWithT(t)
	// "make incidents" is red unless each of its known issues shows.
	incidents, err := matrix.Load("../../matrix/incidents.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	// So are "make stacks" and "make api-services".
	for _, path := range []string{"../../matrix/stacks.yaml", "../../e2e/examples/apiservice/mistakes.yaml"} {
		more, err := matrix.Load(path)
		g.Expect(err).NotTo(HaveOccurred())
		incidents = append(incidents, more...)
	}
	inBackend := slices.Collect(maps.Values(backendFaults(t)))

	all, err := scenarios.Select([]string{"all"}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	for _, scenario := range all {
		id := scenario.ID
		switch {
		case slices.ContainsFunc(allFaults(), func(c faultCase) bool { return c.caught[id] != "" }):
		case oldEtcdFailures()[id] != "":
		case slices.ContainsFunc(slices.Concat(bugsAtEtcd(), bugsThroughTheAPI()), func(bug etcdBug) bool { return bug.id == id }):
		case id == randomFaults:
		case slices.ContainsFunc(incidents, expectsToFail(id)):
		case slices.ContainsFunc(inBackend, func(c backendFault) bool { return c.id == id }):
		default:
			t.Errorf("no fault and no real cell makes %s fail", id)
		}
	}
}

func TestEveryClientScenarioIsSeenToFail(t *testing.T) {
	// TestSlowClientsWithLongWaitsAndOtherTypes waits for this one.
	failing := caught{"client/stall": v.StoppedWatching}
	for _, more := range flawsCaught() {
		maps.Copy(failing, more)
	}
	// "make controllers" is red unless each of its known issues shows.
	controllers, err := matrix.Load("../../e2e/examples/controllers/matrix.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, scenario := range scenarios.Catalogue() {
		if slices.ContainsFunc(controllers, expectsToFail(scenario.ID)) {
			continue
		}
		if scenario.Requires(scenarios.CapabilityProgram) {
			NewWithT(t).Expect(failing).To(HaveKey(scenario.ID))
		}
	}
}
