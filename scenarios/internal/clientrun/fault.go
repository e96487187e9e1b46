package clientrun

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

// Fault is what the proxy does wrong to the LISTs and watches of the type under test. Its zero value is no fault.
type Fault struct {
	// Description stands in the timeline, and begins the message of a failure.
	Description string
	// OpenWatches ends the watches that are open when the fault begins.
	OpenWatches WatchEnd
	// NewWatches may give the end of a new watch, which then gets nothing else.
	NewWatches func(*proxy.Call) WatchEnd
	// Refuse may answer a request in the server's place, or change its query.
	Refuse func(*proxy.Call) (proxy.Refusal, bool)
	// AllRequests has Refuse see every request, of any type and none, once it has refused one of the type under test.
	// Before that, a heartbeat could use the fault up.
	AllRequests bool
	// AtStartup has AllRequests begin at once, as a program that is starting gets to that type only after other requests.
	AtStartup bool
	// SplitEvents sends each event in pieces.
	SplitEvents bool

	// holdEvents and holdRequests keep those waiting, so that the program learns nothing.
	holdEvents, holdRequests bool
	// only, unless empty, is the one type whose events are held.
	only schema.GroupResource
	// atWrite, unless nil, deals with each write.
	atWrite func(*WriteCall)
}

func (f Fault) refusal(c *proxy.Call) (proxy.Refusal, bool) {
	if f.Refuse == nil {
		return proxy.Refusal{}, false
	}
	return f.Refuse(c)
}

// Always is for Fault.Refuse.
func Always(refusal proxy.Refusal) func(*proxy.Call) (proxy.Refusal, bool) {
	return func(*proxy.Call) (proxy.Refusal, bool) { return refusal, true }
}

// Each is for Fault.NewWatches.
func Each(end WatchEnd) func(*proxy.Call) WatchEnd { return func(*proxy.Call) WatchEnd { return end } }

// WatchEnd is how a fault ends a watch.
type WatchEnd func(*watchRelay)

// Close ends a watch cleanly, as a server does when its time is up.
func Close(*watchRelay) {}

// ResetMidEvent sends half of the next event, and resets the connection.
func ResetMidEvent(w *watchRelay) {
	event, ok := w.nextEvent()
	if w.missed = !ok; ok {
		w.recorder.end(w.request, clientcheck.Cut)
		w.stream.Cut(event)
	}
}

// ErrorEvent ends a watch with an ERROR event, after a while.
func ErrorEvent(status metav1.Status, after time.Duration) WatchEnd {
	return func(w *watchRelay) {
		select {
		case <-w.stream.ClientGone:
			w.recorder.end(w.request, clientcheck.HungUp)
		case <-time.After(after):
			w.recorder.sentError(w.request, int(status.Code), status.Message)
			w.stream.SendError(status)
		}
	}
}
