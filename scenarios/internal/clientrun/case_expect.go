package clientrun

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

const (
	// recoveryLimit allows for two of client-go's longest pauses, a minute each: one for the fault, and one for a 410 after it.
	recoveryLimit = 130 * time.Second
	// slowRecovery is worth a note. Most programs are back within 6 s of a short fault.
	slowRecovery = 30 * time.Second
	// stuckAfter is how many 410s for one resourceVersion show, before recoveryLimit, that a program will keep it.
	stuckAfter = 10
	// settleTime is for what a timer of the program's brings late, such as a second watch.
	settleTime = 3 * time.Second
	cacheLimit = 10 * time.Second
)

// ExpectRecovery waits for the program to watch again, writes some more, and judges all that it has done.
func (c *Case) ExpectRecovery() { c.ExpectRecoveryWithin(recoveryLimit) }

// ExpectRecoveryWithin is ExpectRecovery with a limit of the scenario's own.
func (c *Case) ExpectRecoveryWithin(limit time.Duration) {
	c.expectWatching(limit)
	if took := time.Since(c.healed); took > slowRecovery {
		c.Notef("it took %s to watch again, when: %s", took.Round(time.Second), c.fault)
	}
	c.Delete()
	c.Create()
	c.observe(settleTime)
	if c.watchesBefore != nil {
		doubled := func() *history.Finding { return clientcheck.DoubledWatch(c.recorder.snapshot(), c.watchesBefore) }
		c.await(trial.WaitTimeout, func() bool { return doubled() == nil })
		c.check(doubled())
	}
	c.expectCorrectCache()
	c.check(clientcheck.ResumesBehind(c.recorder.snapshot()))
	// It may have stopped since.
	c.expectWatching(recoveryLimit)
}

// ExpectKeptWatch writes at each gap for a time, in which the program must not hang up.
func (c *Case) ExpectKeptWatch(gap, d time.Duration) {
	c.beginFault(fmt.Sprintf("nothing breaks, and an event comes every %s", gap))
	for due := c.injected; due.Sub(c.injected) <= d; due = due.Add(gap) {
		c.await(2*gap, func() bool { return !time.Now().Before(due) })
		if late := time.Since(due); late > gap {
			c.Retryf("a write came %s late, so the watch was not kept busy", trial.Round(late))
		}
		c.touch()
		c.ExpectNoHangUp(2 * gap)
	}
	c.expectWatching(recoveryLimit)
	c.expectCorrectCache()
}

// ExpectNoHangUp fails a program that has hung up a watch since the fault began, within a gap after an event.
func (c *Case) ExpectNoHangUp(gap time.Duration) {
	cut := func() *history.Finding { return clientcheck.CutsWatch(c.recorder.snapshot(), c.injected, gap) }
	if cut() != nil {
		c.observe(shortWatch) // A program that has ended has hung up too.
		c.check(cut())
	}
}

// ExpectCorrectCacheAfter judges a program that took no notice of something.
func (c *Case) ExpectCorrectCacheAfter(what string) {
	c.fault = what
	c.expectWatching(recoveryLimit)
	c.expectCorrectCache()
}

// expectWatching writes whenever the program has a new watch, until such a write has been sent to it as an event.
func (c *Case) expectWatching(limit time.Duration) {
	var triedID int
	var written history.RV
	delivered := func() bool {
		if newest := c.newestWatch(); newest != nil && newest.ID != triedID {
			triedID, written = newest.ID, c.touch()
		}
		return triedID != 0 && c.recorder.snapshot().DeliveredTo(c.selections, written)
	}
	if c.await(slowRecovery, delivered) {
		return
	}
	c.check(clientcheck.KeepsExpiredRV(c.recorder.snapshot(), stuckAfter))
	if c.await(limit-slowRecovery, delivered) || c.newestWatch() != nil && c.await(trial.WaitTimeout, delivered) {
		return
	}
	requests := c.recorder.snapshot()
	c.check(clientcheck.KeepsExpiredRV(requests, 2))
	if response := requests.LastServerError(time.Now().Add(-limit / 2)); response != "" {
		c.Errorf("the program keeps trying, but the server itself answers %s", response)
	}
	if open := clientcheck.OpenWatches(requests); len(open) > 0 && len(open) >= len(c.selections) {
		c.Errorf("the program has a watch, but the server sent it no event for a write")
	}
	c.failStopped("it had no working watch within %s", limit)
}

// expectCorrectCache judges by the program's events and by --verify, as far as it has them.
func (c *Case) expectCorrectCache() {
	// A controller may delete strays of the types that it writes.
	undisturbed := c.tested == c.runner.types[0] || !slices.ContainsFunc(c.writes.writes(), func(w Write) bool { return w.Resource == c.tested.resource.Resource.GroupResource() })
	if undisturbed && (c.tested.printsEvents.Load() || c.output.cached() != nil) {
		c.tested.printsEvents.Store(true)
		wrong := func() *history.Finding {
			cached := c.output.cached()
			maps.DeleteFunc(cached, func(name string, _ clientcheck.Content) bool { return !slices.Contains(c.names, name) })
			return clientcheck.WrongCache(cached, c.writer.written)
		}
		if !c.await(cacheLimit, func() bool { return wrong() == nil }) && c.output.endsMidEvent() {
			c.Errorf("the program's output stops in the middle of a line, so its cache cannot be told: flush it after each event")
		}
		c.check(wrong())
	}
	c.expectVerifyToPass()
}

// noteWarnings notes what is no failure.
func (c *Case) noteWarnings() {
	requests := c.recorder.snapshot()
	for _, warning := range clientcheck.Warnings(requests) {
		c.Notef("%s", warning)
	}
	if response := requests.LastServerError(time.Time{}); response != "" {
		c.Notef("the server itself, not the fault, also answered %s", response)
	}
	var restarts int
	c.recorder.locked(func() { restarts = c.recorder.restarts })
	if restarts > 0 {
		c.Notef("it exited and was started again, when: %s", cmp.Or(c.fault, "nothing had broken"))
	}
}
