package integration

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func allFaults() []faultCase {
	return slices.Concat(reportedFaults(), eventFaults(), optionFaults(), streamFaults(), encodingFaults(), listFaults(), idleFaults())
}

func TestEachProxyFaultIsCaught(t *testing.T) {
	t.Parallel()
	server := startStreaming(t, "3.5.21", 0).Config
	tests := subtestGroup{running: make(chan struct{}, 10)}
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

func TestOldEtcdWithNoProgressIntervalFailsAndIsDiagnosed(t *testing.T) {
	t.Parallel()
	target := startStreaming(t, "3.5.12", matrix.ProgressOff)
	session := open(t, target)
	for id, code := range oldEtcdFailures() {
		expectFailure(t, runOne(t, session, id), code)
	}

	// TestEachProxyFaultIsCaught shows the same probes pass once etcd is new.
	blind := open(t, scenarios.Target{Config: target.Config})
	for _, id := range []report.ScenarioID{sweep, "consistent-watch/not-older-than"} {
		NewWithT(t).Expect(runOne(t, blind, id).CauseID).To(BeEquivalentTo("progress-disabled"), "with no access to etcd")
		NewWithT(t).Expect(runOne(t, session, id).CauseID).To(BeEquivalentTo("etcd-too-old"))
	}
}

// The time that others' objects take to arrive is no sign of a missing initial-events-end bookmark.
func TestASlowStreamingListPasses(t *testing.T) {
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
