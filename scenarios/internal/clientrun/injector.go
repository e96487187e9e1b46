package clientrun

import (
	"net/http"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

// injector handles an instance's requests in its fault proxy. It applies the current fault, and tells the recorder.
type injector struct {
	// tested picks the types whose LISTs and watches get faults.
	tested   func(schema.GroupResource) bool
	recorder *recorder
	writes   *writeLog
	isolate  func(*proxy.Call)

	current atomic.Pointer[activeFault]
	// hits counts the new requests and the events that a fault has touched, and endedWatches the open watches.
	hits, endedWatches atomic.Int64
	// unreadable is why one of the server's watches could not be read, after which there is no verdict.
	unreadable atomic.Pointer[error]
}

// activeFault is an entry in the list of faults so far. An open watch follows that list, and so skips no fault.
type activeFault struct {
	Fault
	// replaced is closed once next is set.
	replaced chan struct{}
	next     *activeFault
}

func (f *activeFault) isReplaced() bool {
	select {
	case <-f.replaced:
		return true
	default:
		return false
	}
}

func newInjector(tested func(schema.GroupResource) bool, recorder *recorder, writes *writeLog, isolate func(*proxy.Call)) *injector {
	inj := &injector{tested: tested, recorder: recorder, writes: writes, isolate: isolate}
	inj.current.Store(&activeFault{replaced: make(chan struct{})})
	return inj
}

// set replaces the current fault.
func (inj *injector) set(fault Fault) {
	next := &activeFault{Fault: fault, replaced: make(chan struct{})}
	last := inj.current.Swap(next)
	last.next = next
	close(last.replaced)
}

func (inj *injector) handle(c *proxy.Call) {
	fault := inj.current.Load()
	inj.recorder.noteRequest(c)
	if (c.IsList() || c.IsWatch()) && inj.tested(c.Resource.GroupResource()) {
		inj.handleTested(c, fault)
	} else {
		inj.handleOther(c, fault)
	}
}

// handleTested is for a LIST or watch of the type under test.
func (inj *injector) handleTested(c *proxy.Call, fault *activeFault) {
	request := inj.recorder.begin(c)
	// This is for a request that is broken off, as any other has its end by then.
	defer inj.recorder.end(request, clientcheck.Cut)
	for fault.holdRequests {
		select {
		case <-fault.replaced:
			fault = fault.next
		case <-c.Context().Done():
			return
		}
	}
	if refusal, refused := fault.refusal(c); refused {
		inj.recorder.refused(request, refusal)
		inj.hits.Add(1)
		c.Refuse(refusal)
	} else if inj.isolate(c); c.IsWatch() {
		status := c.Watch(func(stream *proxy.Stream) {
			(&watchRelay{injector: inj, request: request, stream: stream, fault: fault}).run(c)
		})
		inj.recorder.answered(request, status)
	} else {
		c.Forward(func(response *http.Response) { inj.recorder.answered(request, response.StatusCode) })
	}
	inj.recorder.end(request, clientcheck.Closed)
}

func (inj *injector) handleOther(c *proxy.Call, fault *activeFault) {
	if fault.AllRequests && (fault.AtStartup || inj.hits.Load() > 0) {
		if refusal, refused := fault.refusal(c); refused {
			hits := inj.hits.Add(1)
			if fault.AtStartup && c.Method == http.MethodGet && c.Resource.Empty() {
				// A program that is starting may loop on its discovery too.
				inj.recorder.refusedDiscovery(c, refusal)
			} else if hits <= maxResponses {
				inj.recorder.notef(report.MomentError, "%s %s: %s", c.Method, c.URL.Path, clientcheck.DescribeResponse(refusal.Code, refusal.Detail))
			}
			c.Refuse(refusal)
			return
		}
	}
	inj.isolate(c)
	kind, isWrite := inj.writes.kindOf(c)
	if isWrite {
		inj.writes.handle(c, kind, fault.atWrite)
		return
	}
	c.Forward(func(response *http.Response) {
		inj.writes.noteResponse(kind, response.StatusCode)
		inj.recorder.noteResponse(c, response.StatusCode)
	})
}
