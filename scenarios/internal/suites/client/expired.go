package client

import (
	"strconv"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/rig"
)

// isBefore holds for a watch that resumes from before a version. A streaming list takes a version as "at least".
func isBefore(call *proxy.Call, oldest history.RV) bool {
	return call.Watches() && !call.Streams() && rig.From(call) != 0 && rig.From(call) < oldest
}

// expiredInStream holds for good: a 410 that came only once would let a client pass that never lists again.
func expiredInStream(does string, oldest history.RV) rig.Fault {
	return rig.Fault{
		Does: does,
		Open: rig.WithError(proxy.Expired(oldest-1, oldest), 0),
		New: func(call *proxy.Call) rig.Ending {
			if !isBefore(call, oldest) {
				return nil
			}
			return rig.WithError(proxy.Expired(rig.From(call), oldest), 0)
		},
	}
}

func clientExpired() clientScenario {
	return clientScenario{
		name:    "expired",
		promise: "A program whose version has expired (ERROR 410 in the stream) lists again.",
		sound:   "forgets its version on an ERROR event with the code 410, and lists again",
		manners: manners(func(c *rig.Copy) {
			c.Start()
			c.Hold()
			c.Break(expiredInStream("its version expires, with ERROR 410 in the stream", c.Change()))
			c.ExpectRecovery()
		}),
	}
}

// clientExpiredStatus is opt-in, as a client that fails it is correct with every server of today.
func clientExpiredStatus() clientScenario {
	return clientScenario{
		name:    "expired-status",
		promise: "A program whose watch is refused with HTTP 410, which today's servers do not send, lists again.",
		sound:   "may also take HTTP 410 as it takes ERROR 410; today's servers send only the event",
		optIn:   true,
		manners: manners(func(c *rig.Copy) {
			c.Start()
			c.Hold()
			oldest := c.Change()
			c.Break(rig.Fault{
				Does: "the watch ends and its version expires, with HTTP 410", Open: rig.Close,
				Refuse: func(call *proxy.Call) (proxy.Refusal, bool) {
					return proxy.WithStatus(proxy.Expired(rig.From(call), oldest)), isBefore(call, oldest)
				},
			})
			if c.ExpectRecovery(); !c.Hit() {
				c.Inapplicablef("the program resumes no watch from a version")
			}
		}),
	}
}

func clientMissedDelete() clientScenario {
	return clientScenario{
		name:    "missed-delete",
		promise: "A program whose version has expired finds out what was deleted meanwhile.",
		sound:   "lists again after a 410, and treats each object that it knows and the list lacks as deleted",
		manners: manners(func(c *rig.Copy) {
			c.Start()
			fault := expiredInStream("an object is deleted unseen, the watch ends, and its version expires", writeUnseen(c))
			// A program that never resumes then shows what it believes, even if a 410 would have it loop.
			fault.Open = rig.Close
			c.Break(fault)
			c.ExpectRecovery()
		}),
	}
}

func clientExpiredPage() clientScenario {
	return clientScenario{
		name:    "expired-page",
		promise: "A program whose continue token has expired (410) lists again, and misses nothing.",
		sound:   "begins the LIST again when a later page gets 410, and never takes the pages so far for the whole",
		manners: manners(func(c *rig.Copy) {
			var expired atomic.Pointer[string]
			var shortened atomic.Bool
			written := make(chan struct{})
			c.Break(rig.Fault{Does: "a LIST comes in pages, and the second gets 410", Refuse: func(call *proxy.Call) (proxy.Refusal, bool) {
				if token := call.Query.Get("continue"); token != "" {
					expired.CompareAndSwap(nil, &token)
					select {
					case <-written:
					case <-call.Context().Done():
					}
					return proxy.WithStatus(proxy.ExpiredPage(token)), token == *expired.Load()
				}
				// A server may send fewer objects than the limit, and pages at any version if it has no cache.
				if limit, _ := strconv.Atoi(call.Query.Get("limit")); limit > 0 && call.Lists() && expired.Load() == nil {
					shortened.Store(true)
					call.Query.Set("limit", strconv.Itoa(min(limit, 2)))
					call.Query.Del("resourceVersion")
					call.Query.Del("resourceVersionMatch")
				}
				// A program that streams lists only where it must.
				return refuseStreams(call)
			}})
			c.Launch()
			if !c.AwaitRequest(func() bool { return expired.Load() != nil }) {
				if shortened.Load() {
					c.ExpectBeliefAfter("a LIST comes in pages, and it asks for no second")
				}
				c.Inapplicablef("the program asks for no later page of a LIST")
			}
			c.Create() // so that a new LIST has a new token
			close(written)
			c.ExpectRecovery()
		}),
	}
}
