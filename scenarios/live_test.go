package scenarios_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver/apiservertest"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

func openLive(t *testing.T, live scenarios.Live) *scenarios.Session {
	session, err := scenarios.Open(t.Context(), scenarios.Target{Config: apiservertest.Start(t, apiservertest.Server{Version: "1.30.0"}), Live: &live})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return session
}

func runAll(t *testing.T, session *scenarios.Session, list ...scenarios.Scenario) (ran []string, _ error) {
	err := session.RunAll(t.Context(), list, func(r report.Result) { ran = append(ran, fmt.Sprint(r.Scenario, " ", r.Resource)) })
	return ran, err
}

func TestScenariosRunOnEachResourceThatTheyAreMeantFor(t *testing.T) {
	g := NewWithT(t)
	onSubject, writes := func(t *suite.T) { t.Subject() }, []scenarios.Capability{suite.Write}
	each := scenarios.Scenario{ID: "each", Scope: suite.EachResource, Run: onSubject}
	g.Expect(runAll(t, openLive(t, scenarios.Live{}), each)).To(Equal([]string{"each pods", "each widgets.a.test"}))
	g.Expect(runAll(t, openLive(t, scenarios.Live{AllVersions: true}), each)).To(HaveLen(3))

	session := openLive(t, scenarios.Live{})
	all, err := session.Resources(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	session.Only(all[:2])
	g.Expect(runAll(t, session,
		scenarios.Scenario{ID: "writes", Needs: writes, Run: onSubject},
		scenarios.Scenario{ID: "own-type", Needs: writes, Run: func(*suite.T) {}},
	)).To(Equal([]string{"writes pods", "writes widgets.a.test", "own-type "}))
}

func TestALiveClusterInWhichNothingCouldBeWrittenIsAnError(t *testing.T) {
	g := NewWithT(t)
	skips := scenarios.Scenario{ID: "skips", Needs: []scenarios.Capability{suite.Write}, Run: func(t *suite.T) { t.Skipf("forbidden") }}
	passes := scenarios.Scenario{ID: "passes", Needs: skips.Needs, Run: func(*suite.T) {}}
	_, err := runAll(t, openLive(t, scenarios.Live{}), skips)
	g.Expect(err).To(MatchError("--write could write nothing: forbidden"))
	g.Expect(runAll(t, openLive(t, scenarios.Live{}), skips, passes)).To(HaveLen(2))
}

func TestOnlyScenariosThatWriteNeedPermissionTo(t *testing.T) {
	g := NewWithT(t)
	live := []report.Setting{scenarios.LiveSetting}
	reading, err := scenarios.SelectFor(live, []string{"sweep"}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(scenarios.PermissionsFor(reading)).To(And(HaveField("Write", BeEmpty()), HaveField("CRD", BeNil())))
	all, err := scenarios.SelectFor(live, nil, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(scenarios.PermissionsFor(all).Write).To(ContainElement(HaveField("Resource", "configmaps")))
	g.Expect(all).NotTo(ContainElement(HaveField("ID", BeElementOf(report.ScenarioID("load/burst"), report.ScenarioID("storage/delete-at-compaction")))))
}
