package sweep

import (
	"errors"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// arrival gives the moment at which what is due on a watch came, or zero.
type arrival func(wire.Recording) time.Time

func arrivalOf(due func(history.Event) bool) arrival {
	return func(r wire.Recording) time.Time {
		if i := slices.IndexFunc(r.Events, due); i >= 0 {
			return r.Events[i].At
		}
		return time.Time{}
	}
}

// objectArrival takes the headers for a collection that has no object.
func (p *probe) objectArrival(r wire.Recording) time.Time {
	if p.object.RV == 0 {
		return r.Answered
	}
	return arrivalOf(p.isObject)(r)
}

// timedWatch is ended by the server, as a proxy may not notice that we have hung up, and would hold it for up to an hour.
type timedWatch struct {
	*trial.RawWatch
	timeout time.Duration
	arrival arrival
}

// open starts a watch. Where connections are scarce it tries a brief one first, which stands unless it runs out.
func (p *probe) open(q wire.Query, due arrival) timedWatch {
	if p.collection.Client.ConnectionsLimited() {
		q.Timeout = p.brief
		watch := timedWatch{p.watch(q), q.Timeout, due}
		settled := watch.Await(q.Timeout+shortWatch, func(r wire.Recording) bool { return !due(r).IsZero() })
		if err := watch.Recording().Err; (settled || err != nil) && !watch.ranOut() {
			return watch
		}
		watch.Stop()
	}
	q.Timeout = wire.WatchLifetime
	return timedWatch{p.watch(q), q.Timeout, due}
}

// ranOut tells whether the timeout came before what was due. A proxy that buffers lets everything through when a
// watch ends, so what comes then does not count.
func (w timedWatch) ranOut() bool {
	r := w.Recording()
	at := w.arrival(r)
	if at.IsZero() && errors.Is(r.Err, wire.ErrClosed) {
		at = r.Ended
	}
	return !at.IsZero() && at.Sub(r.LastDelay) >= w.timeout
}

func (p *probe) expectInTime(watches ...timedWatch) {
	for _, watch := range watches {
		if watch.ranOut() {
			p.Retryf("the probe took longer than the %s for which its watches last", watch.timeout)
		}
	}
}
