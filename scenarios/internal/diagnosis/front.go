package diagnosis

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// The causes of a failure that is known to be the front's.
const (
	frontBuffers        report.CauseID = "front-buffers"
	frontTimesOut       report.CauseID = "front-times-out"
	frontDropsBookmarks report.CauseID = "front-drops-bookmarks"
	frontDropsOptions   report.CauseID = "front-drops-options"
	frontBreaks         report.CauseID = "front-breaks-watch"
	frontAlters         report.CauseID = "front-alters"
	frontCompresses     report.CauseID = "front-compresses"
	frontHTTP2          report.CauseID = "front-breaks-http2"
)

// longTimeouts are of an hour, as the API server itself ends every watch by then.
const longTimeouts = "in nginx, proxy_read_timeout 1h; in haproxy, timeout client 1h and timeout server 1h"

func frontCauses() []Cause {
	return []Cause{
		{
			ID:         "idle-timeout",
			Cause:      "a watch is cut while it has nothing to send, as by the timeout of a proxy or a load balancer, so clients of quiet types keep reconnecting or go stale",
			Fix:        "raise the idle and request timeouts of all that stands before the API server to an hour (" + longTimeouts + ")",
			Violations: []report.Violation{violation.IdleCut},
		}, {
			ID:    frontBuffers,
			Part:  report.RoleFront,
			Cause: "the front holds a response back until its buffer is full or the response ends, so the events of a watch come late or never",
			Fix:   "have the front pass on each chunk at once and wait an hour for the next (in nginx, proxy_buffering off and proxy_read_timeout 1h)",
		}, {
			ID:    frontTimesOut,
			Part:  report.RoleFront,
			Cause: "the front cuts a watch that has nothing to send, so clients of quiet types keep reconnecting or go stale",
			Fix:   "raise the front's idle and request timeouts to an hour (" + longTimeouts + ")",
		}, {
			ID:    frontDropsBookmarks,
			Part:  report.RoleFront,
			Cause: "bookmarks do not get through the front as the API server sends them, so streaming lists never complete, or clients resume from old versions",
			Fix:   "have the front pass on the query and every BOOKMARK event unchanged, annotations included",
		}, {
			ID:    frontDropsOptions,
			Part:  report.RoleFront,
			Cause: "a selector, a resource version or a timeout has its effect at the API server, and none through the front",
			Fix:   "have the front pass on the query unchanged, and end a response when the API server does",
		}, {
			ID:    frontBreaks,
			Part:  report.RoleFront,
			Cause: "the front refuses, delays or cuts off a LIST or a watch that the API server serves",
			Fix:   "look up the request in the front's log, and lift the limit that it met: on time, on size or on connections",
		}, {
			ID:    frontAlters,
			Part:  report.RoleFront,
			Cause: "what comes through the front is not what the API server sends, so a client's cache ends up wrong",
			Fix:   "turn off the front's caching, and have it pass on every response whole, in order and unchanged",
		}, {
			ID:    frontCompresses,
			Part:  report.RoleFront,
			Cause: "watches break only for clients that accept gzip, as Go's do, so the front holds back or damages what is compressed",
			Fix:   "turn compression off in the front (in nginx, gzip off; in haproxy, no compression algo); until then, set disable-compression in kubeconfigs",
		}, {
			ID:    frontHTTP2,
			Part:  report.RoleFront,
			Cause: "watches break over HTTP/2 and work over HTTP/1.1, so the front mishandles long HTTP/2 streams",
			Fix:   "upgrade the front, or have it offer only HTTP/1.1; until then, run Go clients with DISABLE_HTTP2=true",
		},
	}
}

// OfFront gives the cause of a violation that shows through the front alone.
func OfFront(code report.Violation) Cause {
	id := frontAlters
	switch code {
	case violation.HeldBack:
		id = frontBuffers
	case violation.IdleCut:
		id = frontTimesOut
	case violation.NoEndMarker, violation.InformerHang, violation.NoBookmarks, violation.BookmarksStalled:
		id = frontDropsBookmarks
	case violation.FilterLeak, violation.ReplayedEvent, violation.TimeoutIgnored:
		id = frontDropsOptions
	case violation.RequestRefused, violation.InStreamError, violation.TooLarge, violation.KeepsClosing, violation.RelistStorm, violation.SlowList:
		id = frontBreaks
	}
	return byID(id)
}

const belowFront = "look up the request in the logs of the server of this type and of its store"

// BelowFront gives the fix and the part for a failure straight at the API server, where no proxy is left to suspect.
func BelowFront(failure report.Result) (fix string, part report.Role) {
	switch {
	case failure.Violation == violation.NoBookmarks:
		return "turn the API server's watch cache on", report.RoleAPIServer
	case failure.Remedy == bisect:
		return belowFront, failure.Part
	}
	return failure.Remedy, failure.Part
}
