package consistentwatch

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// idleTime is above the minute between bookmarks, which the server's timers stretch by up to 3 s.
	idleTime = 65 * time.Second
	// leastIdle keeps a check of a small cluster under 12 s.
	leastIdle = 8 * time.Second
)

func idle() suite.Scenario {
	return suite.Scenario{
		ID:          "consistent-watch/idle",
		Promise:     "A watch with nothing to send outlives the minute between bookmarks.",
		Cost:        suite.Idles,
		Scope:       suite.Cluster,
		Background:  true,
		DefaultWith: []report.Setting{"front", suite.LiveSetting},
		Run: func(t *suite.T) {
			collections := t.QuietCollections(1)
			// In HTTP/2, pings and other requests keep the connection busy, which hides a TCP load balancer's timeout.
			if t.Client.UsedHTTP2() && !t.Client.ConnectionsLimited() {
				own := collections[0]
				var err error
				own.Client, err = own.Client.NewConnection(wire.ConnectionOptions{HTTP1: true})
				t.Must(err, "connecting")
				collections = append(collections, own)
			}

			holds, over := idleHolds(t)
			lived := make([]bool, len(holds)*len(collections))
			var probes []func()
			for n := range lived {
				i, collection := n/len(collections), collections[n%len(collections)]
				// Only the shortest is waited for.
				abandoned := func() bool { return i > 0 && over() }
				probes = append(probes, func() { lived[n] = expectIdleSurvives(t, collection, holds[i], abandoned) })
			}
			t.Concurrently(probes...)
			longest := holds[slices.Index(append(lived, false), false)/len(collections)-1]
			if longest < idleTime {
				t.Notef("a quiet watch is known to live for %s; a timeout above that was not tested, and --idle %.0fs would test the minute between bookmarks", longest, idleTime.Seconds())
			} else {
				t.Notef("a quiet watch is known to live for %s", longest)
			}
		},
	}
}

// idleHolds gives the times for which watches are held, shortest first. Only its end shows that a watch was alive, and
// the length of a check is not known beforehand, so a Live cluster gets several.
func idleHolds(t *suite.T) (holds []time.Duration, over func() bool) {
	live := t.Target.Live
	if live == nil {
		return []time.Duration{idleTime}, nil
	}
	least := cmp.Or(live.Idle, leastIdle)
	longer := slices.DeleteFunc([]time.Duration{16 * time.Second, 32 * time.Second, idleTime}, func(hold time.Duration) bool { return hold <= least })
	return append([]time.Duration{least}, longer...), func() bool {
		select {
		case <-t.Awaited:
			return true
		default:
			return false
		}
	}
}

// expectIdleSurvives needs no write: that the server's own end of a watch arrives shows that the connection was still open.
// It returns false if it was abandoned first.
func expectIdleSurvives(t *suite.T, collection wire.Collection, hold time.Duration, abandoned func() bool) bool {
	query := wire.Query{Fields: apiserver.NoObject}
	list := t.TryList(collection, query, trial.ListTimeout, collection.List)
	t.ExpectSuccess(list.Seen, list.Err, list.Answered)
	query.RV = list.RV.String()
	open := func(timeout time.Duration, reconnect wire.Reconnect) *trial.RawWatch {
		query.Timeout, query.LongLived = timeout, true
		watch := t.RawWatch(collection, query, reconnect)
		watch.ExpectHeaders()
		return watch
	}

	// A timeout cuts the two at the same age, and a passing disturbance at the same moment.
	const apart = 2 * time.Second
	first := open(hold, wire.NoReconnect)
	open(apart, wire.UntilClosed).ExpectTimeout(apart, trial.PromptTimeout)
	second := open(hold, wire.NoReconnect)

	var cut []*trial.RawWatch
	for _, watch := range []*trial.RawWatch{first, second} {
		closed := func(r wire.Recording) bool { return errors.Is(r.Err, wire.ErrClosed) }
		if !watch.Await(hold+trial.WaitTimeout, func(r wire.Recording) bool { return closed(r) || len(cut) == 0 && abandoned() }) {
			watch.ExpectNoError()
			t.Failf(watch.Seen(), violation.IdleCut, "the server ended a quiet watch after %s, and its client was never told", hold)
		}
		if !closed(watch.Recording()) {
			return watch == second
		}
		if age(watch) < hold-time.Second || wire.IsTransient(watch.Recording().Err) {
			cut = append(cut, watch)
		}
	}
	const message = "a quiet watch was cut after %s, though it had asked for %s"
	switch {
	case len(cut) == 0:
	case len(cut) == 2 && (age(first)-age(second)).Abs() < apart/3 && first.Recording().Ended.After(second.Recording().LastDelay):
		t.Failf(first.Seen(), violation.IdleCut, message, trial.Round(age(first)), hold)
	case t.Target.Live != nil:
		t.Skipf(message+", but at no fixed age, as when connections are reset; how long one can live was not established", trial.Round(age(cut[0])), hold)
	default:
		t.FailIfRepeatedf(cut[0].Seen(), violation.IdleCut, message, trial.Round(age(cut[0])), hold)
	}
	return true
}

// age is how long a watch that has ended was open.
func age(watch *trial.RawWatch) time.Duration {
	r := watch.Recording()
	return r.Ended.Sub(r.LastDelay)
}
