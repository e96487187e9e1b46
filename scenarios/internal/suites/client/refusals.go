package client

import (
	"net/http"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

func noStreaming() scenario {
	return scenario{
		id:            "client/no-streaming",
		promise:       "A program whose streaming list is refused with 422 falls back to a LIST.",
		correctClient: "falls back to a LIST and a plain watch when a streaming list is refused",
		cases: []steps{func(c *clientrun.Case) {
			c.Inject(clientrun.Fault{Description: "streaming lists get 422", Refuse: refuseWatchList})
			c.Start()
			if !c.AwaitRequest(c.FaultHit) {
				c.Inapplicablef("the program asks for no streaming list")
			}
			c.ExpectRecovery()
		}},
	}
}

func refuseWatchList(call *proxy.Call) (proxy.Refusal, bool) {
	return proxy.WithStatus(proxy.WatchListDisabled()), call.IsWatchList()
}

func badStart() scenario {
	return scenario{
		id:            "client/bad-start",
		promise:       "A program whose very first requests fail tries again, and gets going.",
		correctClient: "retries its first requests, discovery included, as it does later ones",
		cases: []steps{func(c *clientrun.Case) {
			c.Inject(clientrun.Fault{
				Description: "from the start, a gateway answers every request with 503",
				Refuse:      clientrun.Always(proxy.GatewayPage(http.StatusServiceUnavailable)),
				AllRequests: true,
				AtStartup:   true,
			})
			c.Start()
			c.HealAfter(faultTime)
			c.ExpectRecovery()
		}},
	}
}

func throttled() scenario {
	withStatus := func(retryAfter int) proxy.Refusal { return proxy.WithStatus(proxy.Initializing(retryAfter)) }
	return scenario{
		id:            "client/throttled",
		promise:       "A program that gets 429 for some seconds, with a Status or as plain text, pauses, and recovers.",
		correctClient: "waits as Retry-After says and tries again, and does not expect the body of a 429 to be JSON",
		cases: []steps{
			throttling("LISTs and watches get 429, with a Status", withStatus),
			throttling("LISTs and watches get 429, in plain text", proxy.Overloaded),
		},
	}
}

func throttling(description string, refusal func(retryAfterSeconds int) proxy.Refusal) steps {
	// Servers ask for longer waits as their trouble lasts. Ours lasts only on a starved machine, where a wait of one
	// second cannot be told from a loop.
	const shortWait, longWait = 1, 5
	return func(c *clientrun.Case) {
		began := sync.OnceValue(time.Now)
		refuse := func(*proxy.Call) (proxy.Refusal, bool) {
			if time.Since(began()) > faultTime+faultTime/2 {
				return refusal(longWait), true
			}
			return refusal(shortWait), true
		}
		recoversFrom(clientrun.Fault{Description: description, OpenWatches: clientrun.Close, Refuse: refuse})(c)
	}
}
