package clientrun

import (
	"context"
	"fmt"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/controllercheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// recheckRuns is how many further runs with no fault may each differ from all before them.
const recheckRuns = 3

// recheck is a further run with no fault, up to one step. A few short runs can miss a random field or a late write, so
// a divergence counts only if such a run matches the reference, and stays so for as long as the faulted run was given.
type recheck struct {
	// done is closed once result is set.
	done   chan struct{}
	result report.Result
}

// recheck starts one, unless that step has had one.
func (ref *Reference) recheck(step int) *recheck {
	stored, started := ref.rechecks.LoadOrStore(step, &recheck{done: make(chan struct{})})
	check := stored.(*recheck)
	if !started {
		ref.running.Go(func() {
			defer close(check.done)
			check.result = trial.Run(ref.ctx, ref.runner.clock, func(t *trial.T) { ref.runUntilSame(t, step) })
		})
	}
	return check
}

func (ref *Reference) runUntilSame(t *trial.T, step int) {
	var diff controllercheck.Diff
	for n := range recheckRuns {
		ref.replay(t, fmt.Sprint("reference-", referenceRuns+n+1, "-to-step-", step+1), nil, func(r *Replay) {
			if diff = ref.extend(t, r.record(step+1)); len(diff) == 0 {
				r.awaitLateChange()
			}
		})
		if len(diff) == 0 {
			return
		}
	}
	t.Errorf("the program cannot be judged: after %s, each of %d further runs with no fault (+) differs from all before it (-):\n%s", ref.stepName(step), recheckRuns, diff)
}

// extend adds a run to the reference, and gives how its last state differed.
func (ref *Reference) extend(t *trial.T, run controllercheck.Run) controllercheck.Diff {
	ref.extending.Lock()
	defer ref.extending.Unlock()
	before, last := ref.states.Load(), len(run)-1
	extended, err := before.With(run)
	ref.expectAgreement(t, err)
	ref.states.Store(extended)
	return before.Diff(last, run[last])
}

func (r *Replay) awaitLateChange() {
	ref, settled := r.reference, r.changed
	for seen := r.look(); r.wait(ref.patience()-time.Since(r.began), func() bool { return r.look() != seen }); seen = r.changes {
		if len(ref.states.Load().Diff(r.step, r.latest)) > 0 {
			r.runner.leastQuiet.Store(int64(max(ref.leastQuiet, time.Since(settled)) * 3 / 2))
			ref.premature.Store(true)
			return
		}
	}
}

// judge ends a point's run with its verdict.
func (ref *Reference) judge(t *trial.T, found *suspicion) {
	check := ref.recheck(found.step)
	select {
	case <-check.done:
	case <-t.Context().Done():
		t.Must(context.Cause(t.Context()), "waiting for a further run with no fault")
	}
	t.Adopt(check.result)
	switch diff := found.compare(ref.states.Load()); {
	case ref.premature.Load():
		t.Errorf("the reference was recorded before the program had settled")
	case len(diff) == 0:
		t.Retryf("the run differed in what a further run with no fault differs in too")
	case found.fault == "":
		t.Errorf("the program cannot be judged: before any fault, %s:\n%s", found.what, diff)
	default:
		message := fmt.Sprintf("%s\n%s:\n%s", found.fault, found.what, diff)
		t.FailWithEvidence(history.Finding{Violation: violation.Diverged, Message: message}, found.evidence, time.Now())
	}
}
