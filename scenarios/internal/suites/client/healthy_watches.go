package client

import (
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
)

// splitEvent guards against the bug of Python's client 25.3.0, which decoded each chunk by itself.
func splitEvent() scenario {
	return scenario{
		id:            "client/split-event",
		promise:       "A program reads events that come in pieces, split even inside a character, and one of 1 MB.",
		correctClient: "gathers bytes up to the end of an event before it decodes them, and has no small limit on a line",
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			c.Inject(clientrun.Fault{Description: "events come in pieces, and one is 1 MB", SplitEvents: true})
			c.AwaitSent(c.Create)
			c.AwaitSent(c.Enlarge)
			c.ExpectRecovery()
			// One that chokes on an event and lists again gets a correct cache too.
			c.ExpectNoHangUp(faultTime)
		}},
	}
}

// longWatch guards against kubernetes-client/javascript#3020, where a timeout of 30 s covered the whole watch.
func longWatch() scenario {
	return scenario{
		id:            "client/long-watch",
		promise:       "A program keeps a healthy watch open for 40 s.",
		correctClient: "puts no deadline of its own on a whole watch, and leaves ending it to the server, through timeoutSeconds",
		long:          true,
		cases: []steps{func(c *clientrun.Case) {
			c.StartAndSync()
			c.ExpectKeptWatch(5*time.Second, 40*time.Second)
		}},
	}
}
