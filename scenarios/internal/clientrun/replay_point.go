package clientrun

import (
	"fmt"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/controllercheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// suspectAfter is when a run that does not match begins to be checked against a further one with no fault.
const suspectAfter = 5 * time.Second

// Point is one fault at one place in the workload. It has one of AtWrite, BeforeStep and AfterStep, which calls
// Replay.Injected if the fault lands.
type Point struct {
	// ID is what --point takes.
	ID string
	// Kind is the same for points that are much alike.
	Kind string
	Step int

	Write Write
	// AtWrite gets that write, and those of its kind that follow until the fault has landed. It runs beside the scenario,
	// and cannot end it.
	AtWrite func(*Replay, *WriteCall)
	// AfterStep comes once the step has settled.
	BeforeStep, AfterStep func(*Replay)
	// Then, unless nil, follows a fault that has landed. It returns when the fault is over.
	Then func(*Replay)
	// AwaitsRetry is for a fault after which the objects are right, until a slow retry spoils them.
	AwaitsRetry bool
}

// suspicion is a difference that has yet to be held against a further run with no fault.
type suspicion struct {
	step    int
	compare func(*controllercheck.Reference) controllercheck.Diff
	// fault is empty if none had landed.
	fault, what string
	evidence    report.Evidence
}

// tryPoint compares after each step. It stops early if the fault does not land.
func (r *Replay) tryPoint() *suspicion {
	point := r.point
	if point.AtWrite != nil {
		r.injector.set(Fault{atWrite: r.meet})
	}
	r.begin()
	for n := range r.reference.steps {
		before := r.latest
		if n == point.Step && point.BeforeStep != nil {
			point.BeforeStep(r)
		}
		r.take(n)
		found := r.compare(func(ref *controllercheck.Reference, now controllercheck.Snapshot) controllercheck.Diff {
			return ref.Deleted(n, before, now)
		})
		if found == nil && n == point.Step && point.AfterStep != nil {
			settled := r.latest
			point.AfterStep(r)
			found = r.compare(func(ref *controllercheck.Reference, now controllercheck.Snapshot) controllercheck.Diff {
				return ref.DeletedAtRest(n, settled, now)
			})
		}
		if found != nil || n == point.Step && r.landed.Load() == nil {
			return found
		}
	}
	r.expectVerifyToPass()
	return nil
}

// meet hands the point its write.
func (r *Replay) meet(call *WriteCall) {
	if at := r.point.Write; call.WriteKind == at.WriteKind && call.Step == at.Step && r.landed.Load() == nil {
		// They take turns, or several could each count as the first.
		r.injecting.Lock()
		defer r.injecting.Unlock()
		if call.placed(r.writes.writes()).reaches(at) && r.landed.Load() == nil {
			r.point.AtWrite(r, call)
			return
		}
	}
	call.Forward()
}

func (r *Replay) compare(deleted func(*controllercheck.Reference, controllercheck.Snapshot) controllercheck.Diff) *suspicion {
	converged := r.converge()
	step, now := r.step, r.latest
	found := &suspicion{step: step, fault: r.fault}
	switch {
	case !converged:
		found.what = fmt.Sprintf("%s later, the objects (+) still differ from those of a run with no fault (-)", trial.Round(time.Since(r.began)))
		found.compare = func(ref *controllercheck.Reference) controllercheck.Diff { return ref.Diff(step, now) }
	case len(deleted(r.reference.states.Load(), now)) > 0:
		found.what = "a live object was deleted, which a run with no fault keeps"
		found.compare = func(ref *controllercheck.Reference) controllercheck.Diff { return deleted(ref, now) }
	default:
		return nil
	}
	if step != r.point.Step || r.fault == "" {
		found.what = "in " + r.reference.stepName(step) + ", " + found.what
	}
	found.evidence = r.evidence()
	return found
}

// converge waits for the reference's state. A slow retry is no divergence.
func (r *Replay) converge() bool {
	var compared struct {
		changes int
		with    *controllercheck.Reference
		same    bool
	}
	matches := func() bool {
		if changes, ref := r.look(), r.reference.states.Load(); changes != compared.changes || ref != compared.with {
			compared.changes, compared.with, compared.same = changes, ref, len(ref.Diff(r.step, r.latest)) == 0
		}
		return compared.same
	}
	for {
		if !r.wait(suspectAfter+r.reference.longestStep, matches) {
			if !r.alone {
				r.reference.recheck(r.step)
			}
			if !r.wait(r.reference.patience()-time.Since(r.began), matches) && time.Since(r.began) >= r.reference.patience() {
				r.awaitQuiet(func() time.Duration { return shortQuiet })
				if !matches() {
					return false
				}
			}
		}
		hold := r.hold()
		if hold > 0 && matches() {
			r.awaitQuiet(r.hold)
		}
		if matches() && hold == r.hold() && !r.spoiltByRetry(matches) {
			return true
		}
	}
}

func (r *Replay) spoiltByRetry(matches func() bool) bool {
	return r.point.AwaitsRetry && r.step == r.point.Step && r.landed.Load() != nil &&
		r.wait(longestBackoff-time.Since(r.began), func() bool { return !matches() })
}

// hold is how long a state that matches must last. After a fault, a retry may yet spoil it.
func (r *Replay) hold() time.Duration {
	switch {
	case r.step == r.point.Step && r.landed.Load() != nil:
		return max(longQuiet, r.reference.quiet)
	case r.step == r.point.Step, r.step == len(r.reference.steps)-1:
		return r.reference.quiet
	}
	return 0
}
