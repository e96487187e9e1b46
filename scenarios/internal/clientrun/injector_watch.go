package clientrun

import (
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// watchRelay passes the events of one watch from the server to the program, as far as the faults let it.
type watchRelay struct {
	*injector
	request *clientcheck.Request
	stream  *proxy.Stream
	fault   *activeFault
	// pending has come from the server and not been sent.
	pending *wire.Frame
	// missed is set by a WatchEnd that came too late.
	missed bool
}

func (w *watchRelay) run(c *proxy.Call) {
	w.recorder.answered(w.request, http.StatusOK)
	w.dropIfUnreadable()
	w.stream.Flush()
	if w.fault.NewWatches != nil {
		if end := w.fault.NewWatches(c); end != nil {
			w.endWith(end, &w.hits)
			return
		}
	}
	for {
		held := w.fault.holdEvents && (w.fault.only.Empty() || w.fault.only == c.Resource.GroupResource())
		if !held && w.pending != nil && !w.fault.isReplaced() {
			w.sendPending()
		}
		events := w.stream.Events
		if held || w.pending != nil {
			events = nil
		}
		select {
		case <-w.stream.ClientGone:
			w.recorder.end(w.request, clientcheck.HungUp)
			return
		case <-w.fault.replaced:
			w.stream.Flush()
			if w.fault = w.fault.next; w.fault.OpenWatches != nil {
				w.endWith(w.fault.OpenWatches, &w.endedWatches)
				return
			}
		case event, open := <-events:
			if !open {
				w.endAsServerDid()
				return
			}
			w.pending = &event
		}
	}
}

// endWith counts the fault once it has been injected, which for a reset is as the handler's panic unwinds.
func (w *watchRelay) endWith(end WatchEnd, count *atomic.Int64) {
	w.recorder.faulted(w.request)
	defer func() {
		if !w.missed {
			count.Add(1)
		}
	}()
	end(w)
}

func (w *watchRelay) endAsServerDid() {
	select {
	case <-w.stream.ClientGone:
		w.recorder.end(w.request, clientcheck.HungUp)
	default:
		if w.dropIfUnreadable(); w.stream.Err() != nil {
			w.stream.Drop()
		}
	}
}

// dropIfUnreadable ends a watch that the proxy cannot take apart, as no fault can be put into it.
func (w *watchRelay) dropIfUnreadable() {
	if err := w.stream.Err(); errors.Is(err, wire.ErrMalformed) {
		w.unreadable.Store(&err)
		w.stream.Drop()
	}
}

func (w *watchRelay) sendPending() {
	frame := *w.pending
	w.pending = nil
	if w.fault.SplitEvents {
		w.stream.SendInPieces(frame)
		w.hits.Add(1)
	} else {
		w.stream.Send(frame)
	}
	if event, status := frame.Summary(); status != nil {
		w.recorder.sentError(w.request, status.Code, status.Message)
	} else {
		w.recorder.sentEvent(w.request, event)
	}
}

// nextEvent waits for one.
func (w *watchRelay) nextEvent() (wire.Frame, bool) {
	if w.pending != nil {
		return *w.pending, true
	}
	event, ok := <-w.stream.Events
	return event, ok
}
