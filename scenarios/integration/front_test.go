package integration

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const idle = "consistent-watch/idle"

func isIdle(c *call) bool { return c.query.Get("timeoutSeconds") == "65" }

func idleFaults() []faultCase {
	return []faultCase{
		{"a quiet watch is closed", fault{when: isIdle, request: set("timeoutSeconds", "4")}, caught{idle: v.IdleCut}},
		{
			"a quiet watch is broken off",
			fault{when: isIdle, request: func(c *call) bool {
				_ = http.NewResponseController(c.out).Flush()
				time.Sleep(4 * time.Second)
				panic(http.ErrAbortHandler)
			}},
			caught{idle: v.IdleCut},
		},
	}
}

func TestAFailureThroughAFrontIsTriedWithoutIt(t *testing.T) {
	t.Parallel()
	server := startStreaming(t, "3.5.21", 0).Config
	const sameName = "consistent-watch/same-name"
	twice, losesDeletes := fault{event: func(c *call, e event) { c.send(e, e) }}, fault{event: drop(ofType("DELETED"))}
	var spent atomic.Bool
	once := fault{when: func(c *call) bool { return c.watches() && !spent.Swap(true) }, event: twice.event}
	tests := subtestGroup{running: make(chan struct{}, 10)}
	defer tests.Wait()

	for name, c := range map[string]struct {
		scenario     report.ScenarioID
		front, below fault
		part         report.Role
		cause        report.CauseID
		fix, note    string
	}{
		"the front repeats events": {sameName, twice, fault{}, report.RoleFront, "front-alters", "unchanged", "it passes$"},
		"the front drops bookmarks": {
			stream, fault{event: drop(event.isBookmark)}, fault{}, report.RoleFront, "front-drops-bookmarks", "BOOKMARK", "it passes$",
		},
		"buffering hides bookmarks": {stream, fault{noFlush: true}, fault{}, report.RoleFront, "front-buffers", "proxy_buffering off", "it passes$"},
		"buffering hides events":    {sameName, fault{noFlush: true}, fault{}, report.RoleFront, "front-buffers", "proxy_buffering off", "it passes$"},
		"the fault is below":        {sameName, fault{}, twice, "", "events-altered", "^look up", "proxy is not at fault"},
		"the fault shows once":      {sameName, fault{}, once, "", "events-altered", "", "either side"},
		"there is a fault in each":  {sameName, twice, losesDeletes, "", "events-altered", "^first fix", "fails with lost-event"},
	} {
		tests.run(t, name, func(t *testing.T) {
			direct := through(t, server, c.below)
			result := runOne(t, open(t, scenarios.Target{Config: through(t, direct, c.front), Direct: direct}), c.scenario)
			NewWithT(t).Expect(result).To(And(
				HaveField("Outcome", report.Fail), HaveField("Part", c.part), HaveField("CauseID", c.cause),
				HaveField("Remedy", MatchRegexp(c.fix)), HaveField("Notes", ContainElement(MatchRegexp(c.note))),
			), describe(result))
		})
	}
}

// Slow control requests stretch a probe's waits, until a front that buffers lets through what it has held.
func TestEventsThatAreBufferedUntilTheWatchEndsAreNoPass(t *testing.T) {
	t.Parallel()
	var held atomic.Int32
	var released atomic.Bool
	slowAndBuffering := fault{request: func(c *call) bool {
		switch {
		case c.query.Get("timeoutSeconds") == "20" && held.Add(1) <= 2:
			time.Sleep(20 * time.Second)
			released.Store(true)
		case !c.watches() && held.Load() > 0 && !released.Load():
			time.Sleep(time.Second)
		}
		return false
	}}
	session := open(t, scenarios.Target{Config: through(t, startStreaming(t, "3.5.21", 0).Config, slowAndBuffering)})
	NewWithT(t).Expect(runOne(t, session, sweep).Retries).To(ContainElement(ContainSubstring("for which its watches last")))
}

func TestOnlyWhatGoesThroughAFrontExercisesIt(t *testing.T) {
	g := NewWithT(t)
	for _, s := range scenarios.Catalogue() {
		past := slices.Contains([]string{"storage", "upgrade", "robustness", "client", "controller"}, s.Suite()) || s.ID == "wildcard/replicas"
		g.Expect(s.Covers("front", report.RoleFront)).To(Equal(!past || s.ID == "upgrade/path" || s.ID == "robustness/api-service"), string(s.ID))
	}
	isIdle := HaveField("ID", BeEquivalentTo(idle))
	g.Expect(scenarios.SelectFor([]report.Setting{"front"}, nil, nil)).To(ContainElement(isIdle))
	g.Expect(scenarios.Select(nil, nil)).NotTo(ContainElement(isIdle))
}
