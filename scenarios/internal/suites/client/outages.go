package client

import (
	"net/http"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

const (
	// forbiddenTime is for how long a restarted server with 50,000 RoleBindings was seen to answer 403.
	forbiddenTime = 7 * time.Second
	// silenceLimit is twice the 45 s in which client-go finds, by HTTP/2's pings, that a connection is dead.
	silenceLimit = 90 * time.Second
)

func unavailable() scenario {
	refusingAll := func(description string, refusal proxy.Refusal) steps {
		return recoversFrom(clientrun.Fault{
			Description: description,
			OpenWatches: clientrun.Close,
			Refuse:      clientrun.Always(refusal),
			AllRequests: true,
		})
	}
	return scenario{
		id:            "client/unavailable",
		promise:       "A program that meets a gateway's 502 or 503, reset connections or a closed port for some seconds recovers.",
		correctClient: "tries again after a growing pause when a request fails, and does not expect the body of an error to be JSON",
		cases: []steps{
			refusingAll("a gateway answers every request with 502", proxy.GatewayPage(http.StatusBadGateway)),
			refusingAll("a gateway answers every request with 503", proxy.GatewayPage(http.StatusServiceUnavailable)),
			portClosedFor(faultTime),
			// Tries at a closed port cannot be counted. These can, and fail as they do: with an error and no answer.
			refusingAll("a load balancer resets the connection at every request", proxy.ConnectionReset()),
		},
	}
}

func longOutage() scenario {
	return scenario{
		id:            "client/long-outage",
		promise:       "A program recovers when the server has been away for a minute.",
		correctClient: "never gives up, and lets its pause grow to no more than a minute",
		optIn:         true,
		long:          true,
		cases:         []steps{portClosedFor(time.Minute)},
	}
}

func portClosedFor(d time.Duration) steps {
	return func(c *clientrun.Case) {
		c.StartAndSync()
		c.ClosePort("connections are refused for " + d.String())
		c.UpdateAndCreate()
		c.Delete()
		c.ReopenPortAfter(d)
		c.ExpectRecovery()
	}
}

func restart() scenario {
	return scenario{
		id:            "client/restart",
		promise:       "A program recovers when the API server is stopped, is started again, and at first answers 403.",
		correctClient: "keeps trying while the server is away or answers 403, and lists again when it answers the old resourceVersion with 410",
		long:          true,
		onReplica: func(c *clientrun.Case, server target.Replica) {
			c.StartAndSync()
			c.ClosePort("the API server restarts")
			c.UpdateAndCreate()
			c.Delete()
			c.Must(server.Restart(c.Context()), "restarting the API server")
			// Ours has few roles to read, and the program is its administrator, who needs none.
			c.ReopenPortWith(clientrun.Fault{
				Description: "every request gets 403 until the server has read its roles",
				AllRequests: true,
				Refuse: func(call *proxy.Call) (proxy.Refusal, bool) {
					return proxy.WithStatus(proxy.Forbidden("watchmatrix", call)), true
				},
			})
			c.HealAfter(forbiddenTime)
			c.ExpectRecovery()
		},
	}
}

func stall() scenario {
	return scenario{
		id:            "client/stall",
		promise:       "A program whose connection goes silent notices within 90 s, and watches again.",
		correctClient: "sends HTTP/2 pings, or asks for a short timeoutSeconds and hangs up when that has passed",
		optIn:         true,
		long:          true,
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			c.SilenceConnections("its connections go silent")
			c.UpdateAndCreate()
			c.ExpectRecoveryWithin(silenceLimit)
		}},
	}
}
