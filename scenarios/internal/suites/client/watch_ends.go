package client

import (
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

func cleanClose() scenario {
	return scenario{
		id:            "client/close",
		promise:       "A program whose watch ends cleanly watches again, and misses nothing.",
		correctClient: "expects every watch to end, and watches again from the last resourceVersion that it got",
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			writeUnseen(c)
			c.Inject(clientrun.Fault{Description: "the watch ends cleanly", OpenWatches: clientrun.Close})
			c.ExpectRecovery()
		}},
	}
}

func reset() scenario {
	return scenario{
		id:            "client/reset",
		promise:       "A program whose connection is reset in the middle of an event watches again, and misses nothing.",
		correctClient: "throws half an event away, and watches again from the last whole one",
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			writeUnseen(c)
			c.Inject(clientrun.Fault{Description: "the connection is reset in the middle of an event", OpenWatches: clientrun.ResetMidEvent})
			c.ExpectRecovery()
		}},
	}
}

func emptyWatches() scenario {
	return scenario{
		id:            "client/empty-watches",
		promise:       "A program whose watches end at once for some seconds pauses between them, and recovers.",
		correctClient: "counts a watch that ends within a second, with no event, as a failure, and pauses before the next",
		cases: []steps{recoversFrom(clientrun.Fault{
			Description: "every watch ends at once, with nothing",
			OpenWatches: clientrun.Close,
			NewWatches:  clientrun.Each(clientrun.Close),
		})},
	}
}

func serverError() scenario {
	internalError := clientrun.ErrorEvent(proxy.ProgressDisabled(), 0)
	tooLarge := func(call *proxy.Call) clientrun.WatchEnd {
		asked := max(call.RV(), 2)
		// A server says this only after waiting for its cache, and client-go counts on that pause.
		return clientrun.ErrorEvent(proxy.TooLarge(asked, asked-1), trial.CacheWait)
	}
	return scenario{
		id:            "client/server-error",
		promise:       "A program whose watches end in ERROR 500 or 504 for some seconds pauses, and recovers.",
		correctClient: "takes an ERROR event as the end of the watch, not as an object, and tries again after a growing pause",
		cases: []steps{
			recoversFrom(clientrun.Fault{
				Description: "every watch ends in ERROR 500",
				OpenWatches: internalError,
				NewWatches:  clientrun.Each(internalError),
			}),
			recoversFrom(clientrun.Fault{
				Description: `every new watch ends in ERROR 504 "too large"`,
				OpenWatches: clientrun.Close,
				NewWatches:  tooLarge,
			}),
		},
	}
}
