package robustness

import (
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// leastWrites a second must succeed, or the faults have left nothing to judge.
const leastWrites = 2

// tally counts what the rounds have tested.
type tally struct {
	operations, writes, watches, events, faults int
	// landed is by the kind of fault.
	landed       map[string]int
	ran, judging time.Duration
}

func (c *tally) add(r *round) {
	run := r.clients.run
	for _, o := range run.Operations {
		if o.Verb.Writes() && o.Response == history.Succeeded {
			c.writes++
		}
	}
	for _, watch := range run.Watches {
		c.events += len(watch.Events)
	}
	for kind, times := range r.faults.landed {
		c.landed[kind] += times
	}
	c.operations, c.watches, c.faults = c.operations+len(run.Operations), c.watches+len(run.Watches)+len(run.Store), c.faults+len(r.steps)
	c.ran, c.judging = c.ran+r.ran, c.judging+r.judging
}

func (c *tally) faultsLanded() (landed int) {
	for _, times := range c.landed {
		landed += times
	}
	return landed
}

func (c *tally) note(t *suite.T, bed *testbed.Testbed) {
	t.Notef("%d operations in %s (%.0f a second) and %d watches were judged in %s",
		c.operations, trial.Round(c.ran), float64(c.operations)/c.ran.Seconds(), c.watches, c.judging.Round(time.Millisecond))
	t.Notef("%d writes succeeded, and %d of %d faults landed", c.writes, c.faultsLanded(), c.faults)
	var absent []string
	for _, kind := range kinds() {
		if c.landed[kind.name] == 0 && (!kind.optional || kind.needs(bed.Testbed)) {
			absent = append(absent, kind.name)
		}
	}
	if len(absent) > 0 {
		t.Notef("not injected: %s", strings.Join(absent, ", "))
	}
}

// expectEnough keeps a run that tested little from passing.
func (c *tally) expectEnough(t *suite.T, duration time.Duration) {
	switch landed := c.faultsLanded(); {
	case landed == 0 || 2*landed < c.faults:
		t.Errorf("only %d of %d faults landed", landed, c.faults)
	case float64(c.writes) < leastWrites*duration.Seconds():
		t.Errorf("only %d writes succeeded in %s", c.writes, duration)
	case c.events == 0:
		t.Errorf("no watch delivered an event")
	}
}
