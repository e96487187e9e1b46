package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func allFaults() []faultCase {
	return slices.Concat(reportedFaults(), eventFaults(), optionFaults(), streamFaults(), encodingFaults(), listFaults(), idleFaults())
}

// startStreaming starts 1.33 with WatchList on, which behaves as the later minors do.
func startStreaming(t *testing.T, etcd string, progress matrix.ProgressInterval, flags ...string) scenarios.Target {
	if testing.Short() {
		t.Skip("left out by -short: it starts servers")
	}
	g := NewWithT(t)
	cell := matrix.Cell{ProgressNotify: progress, APIServerArgs: append(flags, "--feature-gates=WatchList=true")}
	g.Expect(cell.Kubernetes.UnmarshalText([]byte("1.33"))).To(Succeed())
	g.Expect(cell.Etcd.UnmarshalText([]byte(etcd))).To(Succeed())
	cluster, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop(context.Background())).To(Succeed()) })
	return cluster.Target()
}

func open(t *testing.T, target scenarios.Target) *scenarios.Session {
	session, err := scenarios.Open(t.Context(), target)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return session
}

// withoutLive lets a scenario for live clusters run on a plain target, whose failures are not compared across connections.
func withoutLive(t *testing.T, id report.ScenarioID) scenarios.Scenario {
	scenario, found := scenarios.Lookup(id)
	NewWithT(t).Expect(found).To(BeTrue(), string(id))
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

// sideBySide runs subtests that mostly wait, more at once than go test would on a small machine.
type sideBySide struct {
	sync.WaitGroup
	slots chan struct{}
}

func (s *sideBySide) run(t *testing.T, name string, test func(*testing.T)) {
	s.slots <- struct{}{}
	s.Go(func() {
		defer func() { <-s.slots }()
		t.Run(name, test)
	})
}

func TestThroughAProxy(t *testing.T) {
	t.Parallel()
	server := startStreaming(t, "3.5.21", 0).Config
	tests := sideBySide{slots: make(chan struct{}, 10)}
	defer tests.Wait()

	for name, harmless := range harmlessProxies() {
		tests.run(t, "nothing fails when the proxy "+name, func(t *testing.T) {
			session := open(t, scenarios.Target{Config: through(t, server, harmless)})
			list, err := scenarios.Select([]string{"consistent-watch", "watchlist", "wildcard"}, nil)
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			results := []report.Result{runOne(t, session, sweep)}
			for _, scenario := range list {
				results = append(results, session.Run(t.Context(), scenario))
			}
			for _, result := range results {
				if result.Outcome != report.Pass {
					t.Error(describe(result))
				}
			}
		})
	}
	for _, c := range allFaults() {
		for id, code := range c.caught {
			tests.run(t, fmt.Sprintf("%s is caught by %s", c.name, id), func(t *testing.T) {
				config := through(t, server, c.fault)
				config.Impersonate = rest.ImpersonationConfig{UserName: restricted, Groups: []string{"system:masters"}}
				expectFailure(t, runOne(t, open(t, scenarios.Target{Config: config}), id), code)
			})
		}
	}
}

// harmlessProxies do only what healthy servers also do.
func harmlessProxies() map[string]fault {
	var requests atomic.Int32
	return map[string]fault{
		"has no fault": {},
		"closes watches, throttles and refuses streams": {
			request: func(c *call) bool {
				if c.streams() {
					return c.refuse(http.StatusUnprocessableEntity, "sendInitialEvents is forbidden")
				}
				return c.watches() && !c.wildcard() && requests.Add(1)%4 == 0 && c.refuse(http.StatusTooManyRequests, "initializing")
			},
			event: func(c *call, e event) {
				c.send(e)
				c.hangUp = c.fromRV() && c.count == 7
			},
		},
	}
}

// oldEtcdFailures are what no proxy before the API server can cause.
func oldEtcdFailures() caught {
	return caught{
		"storage/request-progress":     v.ProgressUnanswered,
		"storage/progress-notify":      v.NoProgressNotify,
		"storage/delete-at-compaction": v.LostEvent,
	}
}

func TestOnOldEtcdWithNoInterval(t *testing.T) {
	t.Parallel()
	target := startStreaming(t, "3.5.12", matrix.ProgressOff)
	session := open(t, target)
	for id, code := range oldEtcdFailures() {
		expectFailure(t, runOne(t, session, id), code)
	}

	// TestThroughAProxy shows the same probes pass once etcd is new.
	blind := open(t, scenarios.Target{Config: target.Config})
	for _, id := range []report.ScenarioID{sweep, "consistent-watch/not-older-than"} {
		NewWithT(t).Expect(runOne(t, blind, id).CauseID).To(BeEquivalentTo("progress-disabled"), "with no access to etcd")
		NewWithT(t).Expect(runOne(t, session, id).CauseID).To(BeEquivalentTo("etcd-too-old"))
	}
}

// The time that others' objects take to arrive is no sign of a missing end marker.
func TestAStreamMayBeLong(t *testing.T) {
	t.Parallel()
	slow := fault{when: func(c *call) bool { return c.streams() && c.accepts("protobuf") }, event: func(c *call, e event) {
		time.Sleep(50 * time.Millisecond)
		c.send(e)
	}}
	session := open(t, scenarios.Target{Config: through(t, startStreaming(t, "3.5.21", 0).Config, slow)})
	configMaps := scenarios.Subject{Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Kind: "ConfigMap"}
	// The first leaves over a hundred objects where the second streams.
	for _, result := range []report.Result{runOn(t, session, stream, []scenarios.Resource{{Subject: configMaps}})[0], runOne(t, session, "watchlist/encodings")} {
		NewWithT(t).Expect(result.Outcome).To(Equal(report.Pass), describe(result))
	}
}
