package client

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/rig"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

const (
	// faultTime is long enough to tell a client that pauses from one that does not.
	faultTime = 5 * time.Second
	// longRetryAfter is in seconds. Servers ask for longer waits as their trouble lasts. Ours lasts only on a starved
	// machine, where a wait of one second cannot be told from a loop.
	longRetryAfter = 5
	// forbiddenTime is for how long a restarted server with 50,000 RoleBindings was seen to answer 403.
	forbiddenTime = 7 * time.Second
	// silenceLimit is twice the 45 s in which client-go finds, by HTTP/2's pings, that a connection is dead.
	silenceLimit = 90 * time.Second
)

// Scenarios lists the scenarios that test a target's Client. The longest come last, so that no result waits for theirs.
func Scenarios() (list []suite.Scenario) {
	for _, c := range []clientScenario{
		clientClose(), clientReset(), clientExpired(), clientExpiredStatus(), clientMissedDelete(), clientSplitEvent(),
		clientNoStreaming(), clientExpiredPage(), clientBadStart(), clientEmptyWatches(), clientThrottled(), clientUnavailable(),
		clientServerError(), clientRestart(), clientLongWatch(), clientStall(), clientLongOutage(),
	} {
		list = append(list, c.scenario())
	}
	return list
}

// writeUnseen makes changes that the program is not sent. One is a delete, which alone shows up a program that
// watches again with no version and no LIST: the new watch's first events bring it all else.
func writeUnseen(c *rig.Copy) history.RV {
	c.Hold()
	c.Delete()
	return c.Change()
}

// once breaks the open watch, after changes that the program has not been sent.
func once(fault rig.Fault) func(*rig.Copy) {
	return func(c *rig.Copy) {
		c.Start()
		writeUnseen(c)
		c.Break(fault)
		c.ExpectRecovery()
	}
}

// forSomeSeconds is once for a fault that also meets the program's next tries.
func forSomeSeconds(fault rig.Fault) func(*rig.Copy) {
	return func(c *rig.Copy) {
		c.Start()
		writeUnseen(c)
		c.Break(fault)
		c.Endure(faultTime)
		c.ExpectRecovery()
	}
}

func clientClose() clientScenario {
	return clientScenario{
		name:    "close",
		promise: "A program whose watch ends cleanly watches again, and misses nothing.",
		sound:   "expects every watch to end, and watches again from the last version that it got",
		manners: manners(once(rig.Fault{Does: "the watch ends cleanly", Open: rig.Close})),
	}
}

func clientReset() clientScenario {
	return clientScenario{
		name:    "reset",
		promise: "A program whose connection is reset in the middle of an event watches again, and misses nothing.",
		sound:   "throws half an event away, and watches again from the last whole one",
		manners: manners(once(rig.Fault{Does: "the connection is reset in the middle of an event", Open: rig.CutInEvent})),
	}
}

func clientServerError() clientScenario {
	internal := rig.WithError(proxy.ProgressDisabled(), 0)
	return clientScenario{
		name:    "server-error",
		promise: "A program whose watches end in ERROR 500 or 504 for some seconds pauses, and recovers.",
		sound:   "takes an ERROR event as the end of the watch, not as an object, and tries again after a growing pause",
		manners: manners(
			forSomeSeconds(rig.Fault{Does: "every watch ends in ERROR 500", Open: internal, New: rig.Each(internal)}),
			forSomeSeconds(rig.Fault{
				Does: `every new watch ends in ERROR 504 "too large"`, Open: rig.Close,
				New: func(call *proxy.Call) rig.Ending {
					asked := max(rig.From(call), 2)
					// A server says this only after waiting for its cache, and client-go counts on that pause.
					return rig.WithError(proxy.TooLarge(asked, asked-1), trial.CacheWait)
				},
			}),
		),
	}
}

func clientEmptyWatches() clientScenario {
	return clientScenario{
		name:    "empty-watches",
		promise: "A program whose watches end at once for some seconds pauses between them, and recovers.",
		sound:   "counts a watch that ends within a second, with no event, as a failure, and pauses before the next",
		manners: manners(forSomeSeconds(rig.Fault{Does: "every watch ends at once, with nothing", Open: rig.Close, New: rig.Each(rig.Close)})),
	}
}

func clientThrottled() clientScenario {
	throttle := func(does string, refusal func(retryAfterSeconds int) proxy.Refusal) func(*rig.Copy) {
		return func(c *rig.Copy) {
			began := sync.OnceValue(time.Now)
			forSomeSeconds(rig.Fault{Does: does, Open: rig.Close, Refuse: func(*proxy.Call) (proxy.Refusal, bool) {
				if time.Since(began()) > faultTime+faultTime/2 {
					return refusal(longRetryAfter), true
				}
				return refusal(1), true
			}})(c)
		}
	}
	return clientScenario{
		name:    "throttled",
		promise: "A program that gets 429 for some seconds, with a Status or as plain text, pauses, and recovers.",
		sound:   "waits as Retry-After says and tries again, and does not expect the body of a 429 to be JSON",
		manners: manners(
			throttle("LISTs and watches get 429, with a Status", func(seconds int) proxy.Refusal { return proxy.WithStatus(proxy.Initializing(seconds)) }),
			throttle("LISTs and watches get 429, in plain text", proxy.Overloaded),
		),
	}
}

func gatewayAnswers(code int) rig.Fault {
	return rig.Fault{
		Does: "a gateway answers every request with " + strconv.Itoa(code), Everything: true, Refuse: rig.Always(proxy.GatewayPage(code)),
	}
}

func clientUnavailable() clientScenario {
	gateway := func(code int) func(*rig.Copy) {
		fault := gatewayAnswers(code)
		fault.Open = rig.Close
		return forSomeSeconds(fault)
	}
	return clientScenario{
		name:    "unavailable",
		promise: "A program that meets a gateway's 502 or 503, reset connections or a closed port for some seconds recovers.",
		sound:   "tries again after a growing pause when a request fails, and does not expect the body of an error to be JSON",
		manners: manners(
			gateway(http.StatusBadGateway), gateway(http.StatusServiceUnavailable), awayFor(faultTime),
			// Tries at a closed port cannot be counted. These can, and fail as they do: with an error and no answer.
			forSomeSeconds(rig.Fault{
				Does: "a load balancer resets the connection at every request", Open: rig.Close, Everything: true, Refuse: rig.Always(proxy.NoAnswer()),
			}),
		),
	}
}

func awayFor(d time.Duration) func(*rig.Copy) {
	return func(c *rig.Copy) {
		c.Start()
		c.Away("connections are refused for " + d.String())
		c.Delete()
		c.HealsIn(d)
		c.Pass(d)
		c.Back()
		c.ExpectRecovery()
	}
}

func clientBadStart() clientScenario {
	return clientScenario{
		name:    "bad-start",
		promise: "A program whose very first requests fail tries again, and gets going.",
		sound:   "retries its first requests, discovery included, as it does later ones",
		manners: manners(func(c *rig.Copy) {
			fault := gatewayAnswers(http.StatusServiceUnavailable)
			fault.Does, fault.AtOnce = "from the start, "+fault.Does, true
			c.Break(fault)
			c.Launch()
			c.Endure(faultTime)
			c.ExpectRecovery()
		}),
	}
}

func clientSplitEvent() clientScenario {
	return clientScenario{
		name:    "split-event",
		promise: "A program reads events that come in pieces, split even inside a character, and one of 1 MB.",
		sound:   "gathers bytes up to the end of an event before it decodes them, and has no small limit on a line",
		manners: manners(func(c *rig.Copy) {
			c.Start()
			c.Break(rig.Fault{Does: "events come in pieces, and one is 1 MB", Split: true})
			c.AwaitSent(c.Create)
			c.AwaitSent(c.Enlarge)
			c.ExpectRecovery()
			// One that chokes on an event and lists again comes to believe the right thing too.
			c.ExpectNoHangUp(faultTime)
		}),
	}
}

func refuseStreams(call *proxy.Call) (proxy.Refusal, bool) {
	return proxy.WithStatus(proxy.NoStreaming()), call.Streams()
}

func clientNoStreaming() clientScenario {
	return clientScenario{
		name:    "no-streaming",
		promise: "A program whose streaming list is refused with 422 falls back to a LIST.",
		sound:   "falls back to a LIST and a plain watch when a streaming list is refused",
		manners: manners(func(c *rig.Copy) {
			c.Break(rig.Fault{Does: "streaming lists get 422", Refuse: refuseStreams})
			c.Launch()
			if !c.AwaitRequest(c.Hit) {
				c.Inapplicablef("the program asks for no streaming list")
			}
			c.ExpectRecovery()
		}),
	}
}

func clientRestart() clientScenario {
	return clientScenario{
		name:    "restart",
		promise: "A program recovers when the API server is stopped, is started again, and at first answers 403.",
		sound:   "keeps trying while the server is away or answers 403, and lists again when it answers the old version with 410",
		long:    true,
		onReplica: func(c *rig.Copy, server target.Replica) {
			c.Start()
			c.Away("the API server restarts")
			c.Delete()
			c.Must(server.Restart(c.Context()), "restarting the API server")
			// Ours has few roles to read, and the program is its administrator, who needs none.
			c.BackWith(rig.Fault{
				Does: "every request gets 403 until the server has read its roles", Everything: true,
				Refuse: func(call *proxy.Call) (proxy.Refusal, bool) {
					return proxy.WithStatus(proxy.Forbidden("watchmatrix", call)), true
				},
			})
			c.Endure(forbiddenTime)
			c.ExpectRecovery()
		},
	}
}

func clientLongWatch() clientScenario {
	return clientScenario{
		name:    "long-watch",
		promise: "A program keeps a healthy watch open for 40 s.",
		sound:   "puts no deadline of its own on a whole watch, and leaves ending it to the server, through timeoutSeconds",
		long:    true,
		manners: manners(func(c *rig.Copy) {
			c.Start()
			c.ExpectKeptWatch(5*time.Second, 40*time.Second)
		}),
	}
}

func clientStall() clientScenario {
	return clientScenario{
		name:    "stall",
		promise: "A program whose connection goes silent notices within 90 s, and watches again.",
		sound:   "sends HTTP/2 pings, or asks for a short timeoutSeconds and hangs up when that has passed",
		optIn:   true, long: true,
		manners: manners(func(c *rig.Copy) {
			c.Start()
			c.Silence("its connections go silent")
			c.ExpectRecoveryWithin(silenceLimit)
		}),
	}
}

func clientLongOutage() clientScenario {
	return clientScenario{
		name:    "long-outage",
		promise: "A program recovers when the server has been away for a minute.",
		sound:   "never gives up, and lets its pause grow to no more than a minute",
		optIn:   true, long: true,
		manners: manners(awayFor(time.Minute)),
	}
}
