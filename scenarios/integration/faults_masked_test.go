package integration

import (
	"net/http"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

type maskedFault struct {
	fault
	id   report.ScenarioID
	code report.Violation
}

// maskedFaults break a promise once, and then give a reason to retry the scenario or to skip it.
func maskedFaults() map[string]maskedFault {
	const expired = "too old resource version"
	return map[string]maskedFault{
		"a lost event before a 410":      {fault{when: once((*call).fromRV), event: loseSecondThen(410, expired)}, fromList, v.LostEvent},
		"a lost event before a 403":      {fault{when: once((*call).fromRV), event: loseSecondThen(403, "forbidden")}, fromList, v.LostEvent},
		"a lost event before a fair 410": {fault{when: (*call).fromRV, event: loseSecondThen(410, expired)}, "consistent-watch/expired", v.LostEvent},
		"a double event of a watch that is not read again": {
			fault{when: once((*call).watches), event: func(c *call, e event) {
				// The scenario goes on with the watch of its second probe.
				c.send(e)
				if e.Type == "DELETED" {
					c.send(e)
				}
			}},
			"consistent-watch/most-recent", v.DuplicateEvent,
		},
		"a double event before a sweep's 410": {
			fault{when: once(func(c *call) bool { return c.watches() && c.rv() == "0" }), event: func(c *call, e event) { c.send(e, e, errorEvent(410, expired)) }},
			sweep, v.DuplicateEvent,
		},
		"a wrong page before a 410": {wrongPageThenExpiry(), "consistent-watch/paging", v.WrongList},
		"a timed watch that closes at once": {
			fault{when: func(c *call) bool { return c.query.Has("timeoutSeconds") }, request: func(*call) bool { return true }},
			"consistent-watch/prompt", v.KeepsClosing,
		},
	}
}

func once(match func(*call) bool) func(*call) bool {
	var done atomic.Bool
	return func(c *call) bool { return match(c) && done.CompareAndSwap(false, true) }
}

// loseSecondThen ends the watch with an error once the writers that began after the lost event have been heard of.
func loseSecondThen(code int, message string) func(*call, event) {
	return func(c *call, e event) {
		sendUnless(c, e, c.count == 2)
		if c.count == 30 || e.Type == "MODIFIED" && len(e.Object.GetName()) == len("wm12345-001") {
			c.send(errorEvent(code, message))
		}
	}
}

func wrongPageThenExpiry() fault {
	firstPage := once(func(c *call) bool { return c.query.Has("limit") })
	laterPage := once(func(c *call) bool { return c.query.Has("continue") })
	return fault{
		request: func(c *call) bool { return laterPage(c) && c.refuse(http.StatusGone, "the continue token is too old") },
		list: func(c *call, l *unstructured.UnstructuredList) {
			if firstPage(c) {
				l.Items = append(l.Items, l.Items[0])
			}
		},
	}
}
