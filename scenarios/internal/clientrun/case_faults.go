package clientrun

import (
	"context"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// stepsPerAttempt is the most that one turn of a loop costs, in the loadMeter's steps. One of kr8s, which is written in
// Python and opens a connection for it, costs under two.
const stepsPerAttempt = 6

// HoldEvents keeps all news of the type under test from the program, until the next fault is injected.
func (c *Case) HoldEvents() {
	c.awaitOpenWatch()
	c.injector.set(Fault{holdEvents: true, holdRequests: true})
}

// Inject begins a fault, which lasts unless HealAfter ends it.
func (c *Case) Inject(fault Fault) {
	c.beginFault(fault.Description)
	c.injector.set(fault)
	if fault.OpenWatches != nil && !c.await(trial.WaitTimeout, func() bool { return c.injector.endedWatches.Load() > 0 }) {
		c.Retryf("no watch was open when the fault began")
	}
}

// FaultHit tells whether a fault has touched a new request, or with SplitEvents, an event.
func (c *Case) FaultHit() bool { return c.injector.hits.Load() > 0 }

// HealAfter lets the fault go on for a time from the first request that it touches, and ends it.
// On a starved machine it goes on for longer, as a loop is told by its pace.
func (c *Case) HealAfter(d time.Duration) {
	if !c.await(recoveryLimit, c.FaultHit) {
		c.failStopped("it sent no new request within %s", recoveryLimit)
	}
	c.planHealing(d)
	for round := 1; c.couldHideLoop(d); round++ {
		if round == starvedRounds {
			c.Retryf("the machine was too starved to tell whether the program pauses between its tries")
		}
	}
	c.injector.set(Fault{})
	c.endFault()
}

// couldHideLoop lets time pass, and tells whether the machine was so slow meanwhile that a loop would look the same.
func (c *Case) couldHideLoop(d time.Duration) bool {
	ctx, stop := context.WithCancel(c.Context())
	defer stop()
	began, meanStep := time.Now(), c.runner.load.measure(ctx, d)
	c.observe(d)
	perAttempt := stepsPerAttempt * meanStep()
	return clientcheck.CouldHideLoop(c.recorder.snapshot(), began, time.Now(), perAttempt)
}

// ClosePort resets the program's connections and refuses new ones, until ReopenPortAfter or ReopenPortWith.
func (c *Case) ClosePort(description string) {
	c.beginConnectionFault(description, clientcheck.Cut)
	c.endpoint.Down()
	c.Notef("tries at a closed port cannot be counted; client/unavailable counts those whose connection is reset")
}

// ReopenPortAfter heals that fault after a time.
func (c *Case) ReopenPortAfter(d time.Duration) {
	c.planHealing(d)
	c.observe(d)
	c.reopenPort()
	c.endFault()
}

// ReopenPortWith goes on to a further fault, for HealAfter to end.
func (c *Case) ReopenPortWith(fault Fault) {
	c.check(c.loopOrExit())
	c.injector.set(fault)
	c.recorder.notef(report.MomentFault, "%s", fault.Description)
	c.reopenPort()
	c.fault += ", and " + fault.Description
}

func (c *Case) reopenPort() {
	if err := c.endpoint.Up(c.Context()); err != nil {
		c.Retryf("%v", err)
	}
}

// SilenceConnections has the program's connections carry nothing more. New ones work.
func (c *Case) SilenceConnections(description string) {
	c.beginConnectionFault(description, clientcheck.Silenced)
	c.endpoint.Silence()
}

func (c *Case) beginConnectionFault(description string, end clientcheck.End) {
	c.awaitOpenWatch()
	c.beginFault(description)
	if c.recorder.endAll(end) == 0 {
		c.Retryf("no watch was open when the fault began")
	}
}

func (c *Case) beginFault(description string) {
	c.fault, c.injected, c.healed = description, time.Now(), time.Now()
	c.recorder.notef(report.MomentFault, "%s", description)
}

// planHealing says for how much longer the fault is meant to last.
func (c *Case) planHealing(d time.Duration) { c.overdue = time.Now().Add(d + d/2) }

func (c *Case) endFault() {
	if c.healed = time.Now(); c.healed.Before(c.overdue) {
		c.overdue = time.Time{}
	}
	c.recorder.notef(report.MomentFault, "the fault ends")
}
