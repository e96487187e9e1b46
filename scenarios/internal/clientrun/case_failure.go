package clientrun

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// A timeline has this many moments before the fault, and this many at either end of what follows.
const momentsBefore, momentsAtEachEnd = 4, 14

var portTaken = regexp.MustCompile(`(?i)address already in use|EADDRINUSE`)

// check fails the scenario with the instance's timeline, if a checker found something.
func (c *Case) check(finding *history.Finding) {
	if err := c.injector.unreadable.Load(); err != nil {
		c.Errorf("the fault proxy cannot read the server's answer to the program's watch: %v", *err)
	}
	if finding == nil {
		return
	}
	c.retryIfPortTaken()
	// A controller ends on purpose once it has lost its lease.
	if c.exited() && !c.overdue.IsZero() && time.Now().After(c.overdue) {
		c.Retryf("the program ended, but the machine was so starved that the fault had lasted far longer than it should")
	}
	finding.Message = fmt.Sprintf("%s: %s", cmp.Or(c.fault, "before any fault"), finding.Message)
	if c.tested != nil && len(c.runner.types) > 1 {
		finding.Message = fmt.Sprintf("on %s, %s", c.tested, finding.Message)
	}
	c.FailWithEvidence(*finding, c.evidence(), c.injected)
}

// loopOrExit finds the violations that decide a case at any time.
func (c *Case) loopOrExit() *history.Finding {
	if loop := clientcheck.HotLoop(c.recorder.snapshot(), c.watchesBefore); loop != nil {
		return loop
	}
	if exit := c.exit.Load(); exit != nil {
		return &history.Finding{Violation: violation.ClientExited, Message: "it ended with " + (*exit).Error()}
	}
	return nil
}

// decided tells whether there is no point in waiting on.
func (c *Case) decided() bool { return c.injector.unreadable.Load() != nil || c.loopOrExit() != nil }

func (c *Case) failStopped(format string, args ...any) {
	c.check(&history.Finding{Violation: violation.StoppedWatching, Message: "it is still running, but " + fmt.Sprintf(format, args...)})
}

// retryIfPortTaken keeps a port that another instance has taken from reading as a verdict. The preflight shows that for
// most programs, but not for one that binds its port late.
func (c *Case) retryIfPortTaken() {
	if !c.exited() || !portTaken.MatchString(c.output.quote()) {
		return
	}
	if c.alone {
		c.Errorf("the program ended because its port is taken, though no other instance was running%s", c.output.quote())
	}
	c.runner.serial.Store(true)
	c.Retryf("the program ended because its port was taken")
}

// evidence counts time from the fault, and ends with the program's last output however much else is left out.
func (c *Case) evidence() (evidence report.Evidence) {
	byTime := func(a, b wire.TimelineEntry) int { return a.At.Compare(b.At) }
	var requests clientcheck.Requests
	if !c.recorder.logsAll {
		requests = c.recorder.snapshot()
	}
	if last := requests.Last(); last != nil {
		evidence.Request, evidence.Status = last.Line, last.Status
	}
	var notes []wire.TimelineEntry
	c.recorder.locked(func() { notes = slices.Concat(c.recorder.notes, clientcheck.Timeline(requests)) })
	slices.SortStableFunc(notes, byTime)
	origin := c.injected
	if origin.IsZero() {
		origin = notes[0].At
	}
	before, _ := slices.BinarySearchFunc(notes, origin, func(n wire.TimelineEntry, at time.Time) int { return n.At.Compare(at) })
	shown := slices.Clone(notes[max(0, before-momentsBefore):before])
	for i, note := range notes[before:] {
		if i < momentsAtEachEnd || before+i >= len(notes)-momentsAtEachEnd || note.Kind == report.MomentFault {
			shown = append(shown, note)
		}
	}
	evidence.Omitted = len(notes) - len(shown)
	for _, line := range c.output.lastLines() {
		if line.At.After(origin) {
			shown = append(shown, line)
		}
	}
	slices.SortStableFunc(shown, byTime)
	for _, note := range shown {
		evidence.Timeline = append(evidence.Timeline, report.Moment{AtMS: float64(note.At.Sub(origin).Milliseconds()), Kind: note.Kind, Text: note.Text})
	}
	return evidence
}
