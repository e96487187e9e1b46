package controller

import (
	"net/http"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

func crashAfterWrite() scenario {
	return scenario{
		id:                "controller/crash-after-write",
		promise:           "A controller that is killed after any of its writes finishes the work when it is started again.",
		correctController: "compares what each object holds with what it should hold, and does not take an object that exists for one that is finished",
		points: func(reference *clientrun.Reference) []clientrun.Point {
			return atEachWrite(reference.Writes, clientrun.Point{
				AtWrite: func(r *clientrun.Replay, write *clientrun.WriteCall) {
					write.LoseResponse(func() {
						r.Kill()
						r.Injected("it is killed right after its write: %s", write)
					})
				},
				Then: (*clientrun.Replay).Restart,
			})
		},
	}
}

func lostResponse() scenario {
	return scenario{
		id:                "controller/lost-response",
		promise:           "A controller whose write is stored, but never answered, does not do it twice.",
		correctController: "expects that a write which failed may have been stored: it gives its objects fixed names, or finds and deletes duplicates",
		points: func(reference *clientrun.Reference) []clientrun.Point {
			points := atEachWrite(reference.Writes, clientrun.Point{AtWrite: func(r *clientrun.Replay, write *clientrun.WriteCall) {
				write.LoseResponse(func() { r.Injected("its write is stored, and the response is lost: %s", write) })
			}})
			for n := range points {
				points[n].AwaitsRetry = points[n].Write.CanDuplicate()
			}
			return points
		},
	}
}

func writeConflict() scenario {
	return scenario{
		id:                "controller/write-conflict",
		promise:           "A controller whose write gets a 409, as another writer came first, reads the object and writes again.",
		correctController: "reads the object again after a 409, and repeats its write",
		noPoint:           "none of the program's writes names a resourceVersion, so none can conflict",
		points: func(reference *clientrun.Reference) []clientrun.Point {
			conditional := xslices.Filter(reference.Writes, func(w clientrun.Write) bool { return w.Conditional })
			return atEachWrite(conditional, clientrun.Point{AtWrite: func(r *clientrun.Replay, write *clientrun.WriteCall) {
				overtaken := write.Conditional && r.WriteFirst(write) == nil
				// A JSON patch that tests the resourceVersion gets a 422.
				if status := write.Forward(); overtaken && (status == http.StatusConflict || status == http.StatusUnprocessableEntity) {
					r.Injected("another writer comes first, and its write gets %d: %s", status, write)
				}
			}})
		},
	}
}

func writeError() scenario {
	return scenario{
		id:                "controller/write-error",
		promise:           "A controller whose write gets a 500 tries again.",
		correctController: "returns every error of a write, so that the object is queued again",
		points: func(reference *clientrun.Reference) []clientrun.Point {
			return atEachWrite(reference.Writes, clientrun.Point{AtWrite: func(r *clientrun.Replay, write *clientrun.WriteCall) {
				write.Refuse(proxy.WithStatus(proxy.StoreTimeout()))
				r.Injected("its write gets 500, and is not stored: %s", write)
			}})
		},
	}
}
