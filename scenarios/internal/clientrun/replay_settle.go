package clientrun

import (
	"fmt"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/controllercheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const (
	// shortQuiet is the least time with no change and no write after which a state counts as settled.
	shortQuiet = 2 * time.Second
	// longQuiet is for the runs with no fault, and for the step of a fault. It covers a retry or a grace period of 5 s.
	longQuiet = 6 * time.Second
	// longestBackoff is above kopf's default of a minute, which is the longest of the common frameworks' first retries.
	longestBackoff = 65 * time.Second
	// podTime is what pulling images and rolling pods may add to a step.
	podTime = 5 * time.Minute
	// The objects are read soon after a write. For what others do they are read now and then, and less often the longer
	// nothing happens, as most of a long wait's processor time would go to that.
	lookAfterWrite, lookSoonest, lookLatest = 50 * time.Millisecond, 500 * time.Millisecond, 3 * time.Second
)

// observed is what a run has seen of its objects.
type observed struct {
	latest controllercheck.Snapshot
	// looked is when they were last read, after that many writes of the step.
	looked    time.Time
	triesSeen int
	unsteady  string
	changes   int
	// began is when the step was taken or its fault ended, and changed when the objects last changed since.
	began, changed time.Time
	// longestGap is the longest time between two changes within a step.
	longestGap, longestStep time.Duration
}

// look reads the objects if that is due, and counts their changes.
func (r *Replay) look() (changes int) {
	tries, lastTry := r.writes.activity()
	if tries > maxWrites {
		r.failUnsettled()
	}
	idle := min(time.Since(lastTry), time.Since(r.changed))
	lookAnyway := min(max(idle/3, lookSoonest), lookLatest)
	if since := time.Since(r.looked); since < lookAfterWrite || tries == r.triesSeen && since < lookAnyway {
		return r.changes
	}
	var further map[objectRef]bool
	if r.point != nil {
		further = r.reference.scopes
	}
	snapshot, err := r.snapshot(r.Context(), further)
	if err == nil && r.runner.program.RunsPods && r.point == nil {
		r.unsteady, err = r.runner.cluster.unsteadyPod(r.Context(), r.tenant.namespace)
	}
	r.Must(err, "reading the objects")
	if r.unsteady != "" || r.changes == 0 || !controllercheck.Same(r.latest, snapshot) {
		r.changes, r.longestGap, r.changed = r.changes+1, max(r.longestGap, time.Since(r.changed)), time.Now()
	}
	r.latest, r.looked, r.triesSeen = snapshot, time.Now(), tries
	return r.changes
}

// quiet is how long this program must change nothing to count as settled.
func (r *Replay) quiet() time.Duration {
	return min(longestBackoff, max(shortQuiet, r.reference.leastQuiet, 2*r.longestGap))
}

// awaitQuiet returns once nothing has changed for that long, and the program has not even tried to for shortQuiet.
func (r *Replay) awaitQuiet(quiet func() time.Duration) {
	limit := longestBackoff + 4*r.reference.leastQuiet
	if r.runner.program.RunsPods {
		limit += podTime
	}
	if r.point != nil {
		limit += r.reference.patience()
	}
	for {
		seen := r.look()
		if !r.wait(quiet(), func() bool { return r.look() != seen }) {
			tries, last := r.writes.activity()
			wrote := func() bool { now, _ := r.writes.activity(); return now != tries }
			if left := shortQuiet - time.Since(last); left <= 0 || !r.wait(left, wrote) {
				if r.looked = (time.Time{}); r.look() == seen {
					return
				}
			}
		}
		if time.Since(r.began) > limit {
			r.failUnsettled()
		}
	}
}

func (r *Replay) failUnsettled() {
	const fewWrites = 5
	tries, last := r.writes.activity()
	took := trial.Round(time.Since(r.began))
	switch step := r.reference.stepName(r.step); {
	case r.unsteady != "":
		r.Errorf("%s after %s, with no fault, %s", took, step, r.unsteady)
	case tries < fewWrites || time.Since(last) > r.quiet()+shortQuiet:
		r.Errorf("%s after %s, the objects still change, though not by the program's writes", took, step)
	default:
		r.check(&history.Finding{
			Violation: violation.NeverSettles, Message: fmt.Sprintf("%s after %s, it has written %d times and has not stopped", took, step, tries),
		})
	}
}
