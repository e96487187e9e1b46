package client

import (
	"strconv"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

// expired guards against kubernetes-client/javascript#1933, where the informer kept its resourceVersion after a 410.
func expired() scenario {
	return scenario{
		id:            "client/expired",
		promise:       "A program whose resourceVersion has expired (ERROR 410 in the stream) lists again.",
		correctClient: "forgets its resourceVersion on an ERROR event with the code 410, and lists again",
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			c.HoldEvents()
			oldest := c.UpdateAndCreate()
			c.Inject(clientrun.Fault{
				Description: "its resourceVersion expires, with ERROR 410 in the stream",
				OpenWatches: clientrun.ErrorEvent(proxy.Expired(oldest-1, oldest), 0),
				NewWatches:  expireBefore(oldest),
			})
			c.ExpectRecovery()
		}},
	}
}

// expiredStatus is opt-in, as a client that fails it is correct with every server of today.
func expiredStatus() scenario {
	return scenario{
		id:            "client/expired-status",
		promise:       "A program whose watch is refused with HTTP 410, which today's servers do not send, lists again.",
		correctClient: "may also take HTTP 410 as it takes ERROR 410; today's servers send only the event",
		optIn:         true,
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			c.HoldEvents()
			oldest := c.UpdateAndCreate()
			c.Inject(clientrun.Fault{
				Description: "the watch ends and its resourceVersion expires, with HTTP 410",
				OpenWatches: clientrun.Close,
				Refuse: func(call *proxy.Call) (proxy.Refusal, bool) {
					return proxy.WithStatus(proxy.Expired(call.RV(), oldest)), resumesBefore(call, oldest)
				},
			})
			c.ExpectRecovery()
			if !c.FaultHit() {
				c.Inapplicablef("the program resumes no watch from a resourceVersion")
			}
		}},
	}
}

func missedDelete() scenario {
	return scenario{
		id:            "client/missed-delete",
		promise:       "A program whose resourceVersion has expired finds out what was deleted meanwhile.",
		correctClient: "lists again after a 410, and treats each object that it knows and the list lacks as deleted",
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			oldest := writeUnseen(c)
			c.Inject(clientrun.Fault{
				Description: "an object is deleted unseen, the watch ends, and its resourceVersion expires",
				// A program that never resumes then shows its cache, even if a 410 would have it loop.
				OpenWatches: clientrun.Close,
				NewWatches:  expireBefore(oldest),
			})
			c.ExpectRecovery()
		}},
	}
}

// expireBefore holds for good: a 410 that came only once would let a client pass that never lists again.
func expireBefore(oldest history.RV) func(*proxy.Call) clientrun.WatchEnd {
	return func(call *proxy.Call) clientrun.WatchEnd {
		if !resumesBefore(call, oldest) {
			return nil
		}
		return clientrun.ErrorEvent(proxy.Expired(call.RV(), oldest), 0)
	}
}

// resumesBefore never holds for a streaming list, which takes its resourceVersion as "at least".
func resumesBefore(call *proxy.Call, oldest history.RV) bool {
	return call.IsWatch() && !call.IsWatchList() && call.RV() != 0 && call.RV() < oldest
}

func expiredPage() scenario {
	return scenario{
		id:            "client/expired-page",
		promise:       "A program whose continue token has expired (410) lists again, and misses nothing.",
		correctClient: "begins the LIST again when a later page gets 410, and never takes the pages so far for the whole",
		cases: []steps{func(c *clientrun.Case) {
			pages := &expiringPages{written: make(chan struct{})}
			c.Inject(clientrun.Fault{Description: "a LIST comes in pages, and the second gets 410", Refuse: pages.refuse})
			c.Start()
			if !c.AwaitRequest(pages.secondAsked) {
				if pages.shortened.Load() {
					c.ExpectCorrectCacheAfter("a LIST comes in pages, and it asks for no second")
				}
				c.Inapplicablef("the program asks for no later page of a LIST")
			}
			c.Create() // so that a new LIST has a new token
			close(pages.written)
			c.ExpectRecovery()
		}},
	}
}

// expiringPages cuts a LIST into pages of two objects, and lets the first continue token expire.
type expiringPages struct {
	shortened    atomic.Bool
	expiredToken atomic.Pointer[string]
	// written keeps the 410 back until it is closed.
	written chan struct{}
}

func (p *expiringPages) secondAsked() bool { return p.expiredToken.Load() != nil }

func (p *expiringPages) refuse(call *proxy.Call) (proxy.Refusal, bool) {
	if token := call.Query.Get("continue"); token != "" {
		p.expiredToken.CompareAndSwap(nil, &token)
		select {
		case <-p.written:
		case <-call.Context().Done():
		}
		return proxy.WithStatus(proxy.ExpiredContinue(token)), token == *p.expiredToken.Load()
	}
	// A server may send fewer objects than the limit, and pages at any resourceVersion if it has no cache.
	if limit, _ := strconv.Atoi(call.Query.Get("limit")); limit > 0 && call.IsList() && !p.secondAsked() {
		p.shortened.Store(true)
		call.Query.Set("limit", strconv.Itoa(min(limit, 2)))
		call.Query.Del("resourceVersion")
		call.Query.Del("resourceVersionMatch")
	}
	// A program that streams lists only where it must.
	return refuseWatchList(call)
}
