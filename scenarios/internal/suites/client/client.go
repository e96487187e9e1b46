// Package client tests a program that watches, by injecting faults between it and the API server.
package client

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// Scenarios lists the suite. The longest come last, so that no result waits for theirs.
func Scenarios() (list []suite.Scenario) {
	for _, s := range []scenario{
		cleanClose(), reset(), expired(), expiredStatus(), missedDelete(), splitEvent(), noStreaming(), expiredPage(), badStart(),
		emptyWatches(), throttled(), unavailable(), serverError(), restart(), longWatch(), stall(), longOutage(),
	} {
		needs := []suite.Capability{suite.Write, suite.Program}
		if s.onReplica != nil {
			needs = append(needs, suite.Replicas)
		}
		list = append(list, suite.Scenario{
			ID: s.id, Promise: s.promise, Needs: needs,
			Cost: suite.WholeMachine, Scope: suite.ClientProgram, Background: true, OptIn: s.optIn, Run: s.run,
		})
	}
	return list
}

// scenario is what differs between the scenarios of this suite.
type scenario struct {
	id      report.ScenarioID
	promise string
	// correctClient is what one does. It begins the fix of a failure.
	correctClient string
	optIn, long   bool
	// cases are the forms of the fault. Each gets an instance of its own, as a client's backoff adds up.
	cases []steps
	// onReplica takes their place for a fault that needs an API server of its own.
	onReplica func(*clientrun.Case, target.Replica)
}

type steps func(*clientrun.Case)

func (s scenario) run(t *suite.T) {
	t.OnFailure(func(ctx context.Context, result *report.Result) {
		t.Diagnose(ctx, result)
		result.Remedy = "a correct client " + s.correctClient + "\n" + result.Remedy
	})
	t.Program.Preflight(t.T)
	var runs []func()
	for _, tested := range t.Program.Types() {
		for _, steps := range s.cases {
			options := clientrun.Options{Name: s.logName(len(runs)), Server: t.Target.Config, Long: s.long, Type: tested}
			runs = append(runs, func() { t.Program.Run(t.T, options, steps) })
		}
	}
	if s.onReplica != nil {
		runs = append(runs, func() { s.runOnReplica(t) })
	}
	t.Concurrently(runs...)
}

// runOnReplica takes the types in turn, as each restarts the server.
func (s scenario) runOnReplica(t *suite.T) {
	replica, err := t.Target.Replicas.StartReplica(t.Context())
	t.Must(err, "starting an API server to restart")
	defer replica.Stop()
	for n, tested := range t.Program.Types() {
		options := clientrun.Options{Name: s.logName(n), Server: replica.Config(), Long: s.long, Type: tested}
		t.Program.Run(t.T, options, func(c *clientrun.Case) { s.onReplica(c, replica) })
	}
}

func (s scenario) logName(instance int) string {
	return fmt.Sprintf("%s-%d", path.Base(string(s.id)), instance+1)
}

// faultTime is long enough to tell a client that pauses from one that does not.
const faultTime = 5 * time.Second

// recoversFrom is for a fault that ends the open watch, and meets the program's next tries for some seconds.
func recoversFrom(fault clientrun.Fault) steps {
	return func(c *clientrun.Case) {
		c.StartAndSync()
		writeUnseen(c)
		c.Inject(fault)
		c.HealAfter(faultTime)
		c.ExpectRecovery()
	}
}

// writeUnseen makes changes that the program is not sent. One is a delete, which alone shows up a program that
// watches again with no resourceVersion and no LIST: the new watch's first events bring it all else.
func writeUnseen(c *clientrun.Case) history.RV {
	c.HoldEvents()
	c.Delete()
	return c.UpdateAndCreate()
}
