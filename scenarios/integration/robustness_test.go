package integration

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// randomFaults is seen to fail in TestRandomFaultsFindAStaleRead.
const randomFaults report.ScenarioID = "robustness/random"

// etcdBug is a scenario that stock releases of etcd fail.
type etcdBug struct {
	id        report.ScenarioID
	release   string
	violation report.Violation
	cause     report.CauseID
}

func bugsAtEtcd() []etcdBug {
	return []etcdBug{
		{"storage/future-revision", "3.5.21", v.OutOfOrder, "etcd-future-revision"},
		{"storage/stale-read", "3.5.21", v.NotLinearizable, "etcd-stale-read"},
		{"storage/slow-watcher", "3.5.12", v.SilentExpiry, "etcd-slow-watcher"},
	}
}

func bugsThroughTheAPI() []etcdBug {
	return []etcdBug{
		{"robustness/paused-leader", "3.5.21", v.NotLinearizable, "etcd-stale-read"},
		{"robustness/failover", "3.5.21", v.DuplicateEvent, "etcd-future-revision"},
	}
}

func TestOldEtcdFailsUnderFaultsAndNewEtcdPasses(t *testing.T) {
	t.Parallel()
	expectBugs(t, bugsAtEtcd())
}

func TestFailoverDoesNotPassAnEtcdThatIsNeverAskedForProgress(t *testing.T) {
	t.Parallel()
	result := runInNewSession(t, startStreaming(t, "3.5.12", 0), "robustness/failover")
	NewWithT(t).Expect(result).To(And(HaveField("Outcome", report.Skip), HaveField("Message", ContainSubstring("progress requests"))), describe(result))
}

func expectBugs(t *testing.T, bugs []etcdBug) {
	g, fixed := NewWithT(t), open(t, startStreaming(t, "3.6", 0))
	for _, bug := range bugs {
		result := runInNewSession(t, startStreaming(t, bug.release, 0), bug.id)
		expectFailure(t, result, bug.violation)
		g.Expect(result).To(And(HaveField("CauseID", bug.cause), HaveField("Part", report.RoleStore)), describe(result))
		result = runOne(t, fixed, bug.id)
		g.Expect(result.Outcome).To(Equal(report.Pass), describe(result))
	}
}

// cachingGateway stands before the second API server of each testbed, and answers every GET of an object as it did the first time.
type cachingGateway struct {
	scenarios.Testbeds
	bodies *sync.Map
}

func (c cachingGateway) StartTestbed(ctx context.Context, apiServers int) (*scenarios.Testbed, error) {
	bed, err := c.Testbeds.StartTestbed(ctx, apiServers)
	if err != nil {
		return nil, err
	}
	stale := transportFault(func(r *http.Request, forward func() (*http.Response, error)) (*http.Response, error) {
		response, err := forward()
		if err != nil || response.StatusCode != http.StatusOK || r.Method != http.MethodGet || !strings.Contains(r.URL.Path, "/object-") {
			return response, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
		first, _ := c.bodies.LoadOrStore(r.URL.Path, body)
		response.Body = io.NopCloser(bytes.NewReader(first.([]byte)))
		return response, nil
	})
	bed.APIServers[1].Config = stale.before(bed.APIServers[1].Config).Config
	return bed, nil
}

func TestRandomFaultsFindAStaleRead(t *testing.T) {
	t.Parallel()
	target := startStreaming(t, "3.6", 0)
	target.Testbeds, target.Random.Seed, target.Random.Duration = cachingGateway{target.Testbeds, &sync.Map{}}, 1, 10*time.Second
	result := runInNewSession(t, target, randomFaults)
	expectFailure(t, result, v.NotLinearizable)
	NewWithT(t).Expect(result).To(And(HaveField("Seed", BeEquivalentTo(1)), HaveField("CauseID", BeEquivalentTo("unknown-under-faults"))), describe(result))
}
