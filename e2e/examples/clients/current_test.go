//go:build external

package clients_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const defaultScenarios = 14

// The table is written from the finished run in RUN_OUT, which must therefore be complete.
func TestCurrentClientsWereJudgedInEveryScenario(t *testing.T) {
	cells, run := finishedRun(t, "current.yaml")
	for _, cell := range cells {
		NewWithT(t).Expect(resultsOf(t, run, cell)).To(And(HaveLen(defaultScenarios), HaveEach(Or(
			HaveField("Inapplicable", true), HaveField("Belief", BeElementOf(report.BeliefFromEvents, report.BeliefVerified)),
		))), cell.Client.Name)
	}
}

func TestCurrentControllerRuntimeIsJudgedByItsWork(t *testing.T) {
	g := NewWithT(t)
	cells, run := finishedRun(t, "current.yaml")
	controller := cells[0]
	g.Expect(cells).To(ContainElement(HaveField("Client.Name", "controller-runtime"), &controller))
	g.Expect(resultsOf(t, run, controller)).To(HaveEach(And(
		HaveField("Outcome", report.Pass),
		HaveField("Belief", report.BeliefVerified),
		HaveField("Notes", And(
			ContainElement("its types under test are widgets.example.watchmatrix.test, configmaps"),
			// Its instances did not compete for the lease or for a port.
			Not(ContainElement(ContainSubstring("ran in turn"))),
		)),
	)))
}
