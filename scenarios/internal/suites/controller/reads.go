package controller

import (
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

func missedChange() scenario {
	return scenario{
		id:                "controller/missed-change",
		promise:           "A controller acts on a change that was made while it was down.",
		correctController: "acts on the state that it finds, not on events: it cleans up through ownerReferences or a finalizer, or looks for orphans when it starts",
		points: func(reference *clientrun.Reference) []clientrun.Point {
			return atEachStep(reference, 0, "down", func(int) clientrun.Point {
				return clientrun.Point{
					BeforeStep: func(r *clientrun.Replay) {
						r.Kill()
						r.Injected("it is down while the step is taken")
					},
					Then: (*clientrun.Replay).Restart,
				}
			})
		},
	}
}

// lag is how far behind a watch cache may be before its own API server gives up on it.
const lag = trial.CacheWait

func staleCache() scenario {
	return scenario{
		id:                "controller/stale-cache",
		promise:           "A controller whose cache is behind makes no duplicate, and deletes no live object.",
		correctController: "expects its cache to lack its own writes: it gives its objects fixed names, and deletes with a UID as the precondition",
		noPoint:           "the program watches no type that it writes, and fills its cache from consistent reads",
		points: func(reference *clientrun.Reference) []clientrun.Point {
			watched := xslices.Filter(reference.Writes, func(w clientrun.Write) bool { return reference.Watches(w.Resource) })
			points := atEachWrite(watched, laggingWatch())
			if reference.ListsAtAnyRV {
				points = append(points, atEachStep(reference, 1, "restart", restartInThePast)...)
			}
			return points
		},
	}
}

func laggingWatch() clientrun.Point {
	return clientrun.Point{
		AtWrite: func(r *clientrun.Replay, write *clientrun.WriteCall) {
			r.HoldWatchesFrom(write, func() { r.Injected("its watch of %s lags by %s, from its write on: %s", write.Resource, lag, write) })
		},
		Then: func(r *clientrun.Replay) {
			r.TouchWorkload()
			r.ReleaseWatchesAfter(lag)
		},
	}
}

// restartInThePast guards against kubernetes#59848, where a kubelet that restarted ran a pod that had been deleted.
func restartInThePast(step int) clientrun.Point {
	return clientrun.Point{
		AfterStep: func(r *clientrun.Replay) {
			r.Kill()
			r.RewindTo(step - 1)
			r.Injected("it restarts, and for %s reads from an API server that is still at step %d", lag, step)
		},
		Then: func(r *clientrun.Replay) {
			r.Restart()
			r.ReleaseWatchesAfter(lag)
		},
	}
}
