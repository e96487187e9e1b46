package diagnosis

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// clientCauses are those of a program under test. Each has the name of its violation.
func clientCauses() []Cause {
	of := func(code report.Violation, cause, fix string) Cause {
		return Cause{ID: report.CauseID(code), Cause: cause, Fix: fix, Component: report.RoleClient, Violations: []report.Violation{code}}
	}
	return []Cause{
		of(violation.ClientExited,
			"the program ends on something that API servers and networks do every day",
			"put the watch in a loop that outlives its end and its errors; if the program is meant to end and be started again, test it with --restart"),
		of(violation.HotLoop,
			"the program retries without a pause, which keeps a core busy and adds to the load of a server that is in trouble",
			"pause before each retry, for about a second at first, and double that while retries keep failing"),
		of(violation.StoppedWatching,
			"the program is alive with no working watch, so it goes stale: it has left its loop, waits on a dead connection, or pauses for minutes",
			"have every exit from the watch, an exception or a rejected promise included, lead to a new watch or end the program; cap its backoff at a minute"),
		of(violation.WrongBelief,
			"what the program has printed, or what --verify finds, is not what is in the cluster, and nothing will put it right",
			"resume only from the last resourceVersion that was handled; where that is gone, list, and compare the list with what the program knows"),
		of(violation.StaleResume,
			"the program watches from a resourceVersion that it should have left behind, so it handles events twice or never gets past a 410",
			"keep the resourceVersion of every event and bookmark, and after a 410, that of a new LIST"),
		of(violation.CutsWatch,
			"the program hangs up a watch that is delivering events, as when a timeout for ordinary requests also applies to watches",
			"exempt watches from the timeout for whole requests"),
		of(violation.DoubledWatch,
			"the program starts a new watch on two paths, or without ending the old one, so each fault adds a watch and events come twice",
			"restart the watch in one place, and end the old one first"),
		of(violation.Diverged,
			"after a fault that real clusters have, the program leaves other objects than it does with none, and does not put them right",
			"make each reconcile work from the objects as they are, so that it can be cut short or repeated at any point"),
		of(violation.NeverSettles,
			"the program keeps writing though nothing else changes, as when each of its writes makes it reconcile again",
			"write only if the object differs from what it should be, and keep clocks, counters and random values out of that"),
	}
}
