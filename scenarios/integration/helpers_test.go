package integration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// startCell starts the cell, by default on Kubernetes 1.33 and etcd 3.5.21.
func startCell(t *testing.T, cell matrix.Cell) scenarios.Target {
	if testing.Short() {
		t.Skip("left out by -short: it starts servers")
	}
	g := NewWithT(t)
	cell.Kubernetes, cell.Etcd = cmp.Or(cell.Kubernetes, parseVersion(t, "1.33")), cmp.Or(cell.Etcd, parseVersion(t, "3.5.21"))
	cluster, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop(context.Background())).To(Succeed()) })
	return cluster.Target()
}

// startStreaming starts 1.33 with WatchList on, which behaves as the later minors do.
func startStreaming(t *testing.T, etcd string, progress matrix.ProgressInterval, flags ...string) scenarios.Target {
	flags = append(flags, "--feature-gates=WatchList=true")
	return startCell(t, matrix.Cell{Etcd: parseVersion(t, etcd), ProgressNotify: progress, APIServerArgs: flags})
}

func open(t *testing.T, target scenarios.Target) *scenarios.Session {
	session, err := scenarios.Open(t.Context(), target)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return session
}

// runOne runs a scenario, or the sweep on a type that always has objects and that no test writes.
func runOne(t *testing.T, session *scenarios.Session, id report.ScenarioID) report.Result {
	g := NewWithT(t)
	if id == sweep {
		resources, err := session.Resources(t.Context())
		g.Expect(err).NotTo(HaveOccurred())
		resources = slices.DeleteFunc(resources, func(r scenarios.Resource) bool { return !r.Called("priorityclasses") })
		return runOn(t, session, sweep, resources)[0]
	}
	list, err := scenarios.Select(nil, []string{string(id)})
	g.Expect(err).NotTo(HaveOccurred())
	return session.Run(t.Context(), list[0])
}

func describe(r report.Result) string {
	return fmt.Sprintf("%s: %s %s: %s %q\n%+v", r.Scenario, r.Outcome, r.Violation, r.Message, r.Notes, r.Evidence)
}

func expectFailure(t *testing.T, result report.Result, code report.Violation) {
	t.Helper()
	if result.Outcome != report.Fail || result.Violation != code || result.Cause == "" || result.Remedy == "" || result.Evidence == nil {
		t.Errorf("want a failure with %s, its evidence, cause and fix; got %s", code, describe(result))
	}
}

// subtestGroup runs subtests that mostly wait, more at once than go test would on a small machine.
type subtestGroup struct {
	sync.WaitGroup
	running chan struct{}
}

func (s *subtestGroup) run(t *testing.T, name string, test func(*testing.T)) {
	s.running <- struct{}{}
	s.Go(func() {
		defer func() { <-s.running }()
		t.Run(name, test)
	})
}

func parseVersion(t *testing.T, text string) matrix.Version {
	v, err := matrix.ParseVersion(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return v
}

func runInNewSession(t *testing.T, target scenarios.Target, id report.ScenarioID) report.Result {
	result := runOne(t, open(t, target), id)
	t.Log(describe(result))
	return result
}

func endsIn(outcome report.Outcome, message string) OmegaMatcher {
	return And(HaveField("Outcome", outcome), HaveField("Message", MatchRegexp(message)))
}

func failsWith(code report.Violation, cause report.CauseID, message string) OmegaMatcher {
	return And(endsIn(report.Fail, message), HaveField("Violation", code), HaveField("CauseID", cause))
}

// withoutLive lets a scenario for live clusters run on a plain target, whose failures are not compared across connections.
func withoutLive(t *testing.T, id report.ScenarioID) scenarios.Scenario {
	list, err := scenarios.SelectFor([]report.Setting{scenarios.LiveSetting}, nil, []string{string(id)})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	scenario := list[0]
	scenario.Needs = slices.DeleteFunc(scenario.Needs, func(c scenarios.Capability) bool { return c == scenarios.CapabilityLive })
	return scenario
}

// runOn runs a scenario on each of the resources.
func runOn(t *testing.T, session *scenarios.Session, id report.ScenarioID, resources []scenarios.Resource) (results []report.Result) {
	session.Only(resources)
	defer session.Only(nil)
	err := session.RunAll(t.Context(), []scenarios.Scenario{withoutLive(t, id)}, func(r report.Result) { results = append(results, r) })
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return results
}
