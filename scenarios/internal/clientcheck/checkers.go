package clientcheck

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const (
	// In a fault of 5 s, real clients that pause send at most 9 requests, and those that do not, 48 or more.
	// The peak of a single second does not tell them apart.
	loopWindow   = 5 * time.Second
	loopAttempts = 20
	// readWithin is how long before a watch's end an event must have been sent for the program to have surely read it.
	readWithin = time.Second
	// timeoutSlack allows for a program whose own timer runs out just before the timeout that it asked for.
	timeoutSlack = 2 * time.Second
)

// isAttempt leaves out a LIST that is answered: a controller may make any number of those.
func (r *Request) isAttempt() bool {
	return r.Watch || r.Status >= http.StatusBadRequest || r.Unanswered()
}

// densestAttempts gives the most attempts at one selection that lie within a window.
func densestAttempts(requests Requests) (most Requests) {
	for _, attempts := range requests.Where((*Request).isAttempt).byInformer() {
		first := 0
		for last, r := range attempts {
			for r.Sent.Sub(attempts[first].Sent) > loopWindow {
				first++
			}
			if last+1-first > len(most) {
				most = attempts[first : last+1]
			}
		}
	}
	return most
}

// HotLoop finds a program that tries again without a pause. A selection that had several watches before may try for each.
func HotLoop(requests Requests, before map[string]int) *history.Finding {
	loop := densestAttempts(requests)
	if len(loop) == 0 || len(loop) < loopAttempts*max(1, before[loop[0].Selection]) {
		return nil
	}
	return found(violation.HotLoop, time.Time{}, "it tried %d times in %s", len(loop), seconds(loop.Last().Sent.Sub(loop[0].Sent)))
}

// CouldHideLoop tells whether a slow machine, and not the program, may have set the pace of its tries in a span of time.
// A program has paused only if time is left over, beyond its waits for answers and what each try may have cost it.
func CouldHideLoop(requests Requests, from, to time.Time, perAttempt time.Duration) bool {
	// The span may end in a try that has not been sent yet.
	left := to.Sub(from) - perAttempt
	within := requests.Where(func(r *Request) bool { return !cmp.Or(r.Answered, r.Ended, to).Before(from) })
	return left < 0 || slices.ContainsFunc(within.byInformer(), func(informer Requests) bool {
		tries := len(informer.Where((*Request).isAttempt))
		spent := time.Duration(tries) * perAttempt
		for _, r := range informer {
			answered := cmp.Or(r.Answered, r.Ended, to)
			spent += min(answered.Sub(r.Sent), answered.Sub(from))
		}
		return tries > 0 && spent > left
	})
}

// KeepsExpiredRV finds a program whose last watch got 410 for a resourceVersion that has got it at least that many times.
func KeepsExpiredRV(requests Requests, times int) *history.Finding {
	for _, informer := range requests.byInformer() {
		watches := informer.Where(func(r *Request) bool { return r.Watch && r.End != "" })
		last := watches.Last()
		if last == nil || last.RV == 0 || !last.Got(http.StatusGone) {
			continue
		}
		if asked := watches.Where(func(r *Request) bool { return r.RV == last.RV && r.Got(http.StatusGone) }); len(asked) >= times {
			return found(violation.StaleResume, time.Time{}, "it got 410 for resourceVersion %s %d times, and has not moved on", last.RV, len(asked))
		}
	}
	return nil
}

// ResumesBehind finds a watch that goes back before the last change that the watch before it brought. One that gets 410
// replays nothing, and is for KeepsExpiredRV to judge.
func ResumesBehind(requests Requests) *history.Finding {
	for _, informer := range requests.byInformer() {
		for i, r := range informer[1:] {
			before := informer[i]
			if !r.resumes() || r.Got(http.StatusGone) || !before.Watch || before.End != Closed && before.End != Cut || r.Sent.Before(before.Ended) {
				continue
			}
			// With two informers on one selection, nothing says whose watch this one follows.
			if slices.ContainsFunc(informer[:i], func(other *Request) bool { return other.Watch && other.overlaps(before) }) {
				break
			}
			if last, ok := before.lastRead(); ok && r.RV < last.RV {
				return found(violation.StaleResume, r.Sent, "it had been sent the change at resourceVersion %s, and resumed from %s", last.RV, r.RV)
			}
		}
	}
	return nil
}

func (r *Request) resumes() bool { return r.Watch && !r.WatchList && r.RV != 0 }

func (r *Request) overlaps(later *Request) bool {
	return r.End == "" || r.Ended.Sub(later.Sent) > readWithin
}

// lastRead passes over a watch's initial events, which come in no order of resourceVersion.
func (r *Request) lastRead() (history.Event, bool) {
	for _, e := range slices.Backward(r.Events) {
		if e.Type != history.Bookmark && (r.resumes() || e.Type != history.Added) && r.Ended.Sub(e.At) >= readWithin {
			return e, true
		}
	}
	return history.Event{}, false
}

// CutsWatch finds a watch that the program hung up after then, though events were coming within each gap.
func CutsWatch(requests Requests, then time.Time, gap time.Duration) *history.Finding {
	for _, r := range requests {
		if !r.Watch || r.End != HungUp || r.Ended.Before(then) || len(r.Events) == 0 {
			continue
		}
		age, quiet := r.Ended.Sub(r.Sent), r.Ended.Sub(r.Events[len(r.Events)-1].At)
		if quiet <= gap && (r.Timeout == 0 || age < r.Timeout-timeoutSlack) {
			return found(violation.CutsWatch, r.Ended, "it hung up a healthy watch after %s, %s after an event", seconds(age), seconds(quiet))
		}
	}
	return nil
}

// OpenWatches counts the open watches of each selection.
func OpenWatches(requests Requests) map[string]int {
	counts := map[string]int{}
	for _, r := range requests.Where((*Request).Open) {
		counts[r.Selection]++
	}
	return counts
}

// DoubledWatch finds a selection with more open watches than it had before the fault.
func DoubledWatch(requests Requests, before map[string]int) *history.Finding {
	now := OpenWatches(requests)
	for _, r := range requests {
		if had := max(1, before[r.Selection]); now[r.Selection] > had {
			return found(violation.DoubledWatch, time.Time{}, "it keeps %d watches of the same objects open, and had %d before", now[r.Selection], had)
		}
	}
	return nil
}
