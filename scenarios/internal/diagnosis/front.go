package diagnosis

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// The causes of a failure that is known to be the reverse proxy's.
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
			Fix:        "raise the idle and request timeouts of every proxy and load balancer in front of the API server to an hour (" + longTimeouts + ")",
			Violations: []report.Violation{violation.IdleCut},
		}, {
			ID:        frontBuffers,
			Component: report.RoleFront,
			Cause:     "the reverse proxy holds a response back until its buffer is full or the response ends, so the events of a watch come late or never",
			Fix:       "have the reverse proxy pass on each chunk at once and wait an hour for the next (in nginx, proxy_buffering off and proxy_read_timeout 1h)",
		}, {
			ID:        frontTimesOut,
			Component: report.RoleFront,
			Cause:     "the reverse proxy cuts a watch that has nothing to send, so clients of quiet types keep reconnecting or go stale",
			Fix:       "raise the reverse proxy's idle and request timeouts to an hour (" + longTimeouts + ")",
		}, {
			ID:        frontDropsBookmarks,
			Component: report.RoleFront,
			Cause:     "bookmarks do not get through the reverse proxy as the API server sends them, so streaming lists never complete, or clients resume from old resourceVersions",
			Fix:       "have the reverse proxy pass on the query and every BOOKMARK event unchanged, annotations included",
		}, {
			ID:        frontDropsOptions,
			Component: report.RoleFront,
			Cause:     "a selector, a resourceVersion or a timeout has its effect at the API server, and none through the reverse proxy",
			Fix:       "have the reverse proxy pass on the query unchanged, and end a response when the API server does",
		}, {
			ID:        frontBreaks,
			Component: report.RoleFront,
			Cause:     "the reverse proxy refuses, delays or cuts off a LIST or a watch that the API server serves",
			Fix:       "look up the request in the reverse proxy's log, and lift the limit that it met: on time, on size or on connections",
		}, {
			ID:        frontAlters,
			Component: report.RoleFront,
			Cause:     "what comes through the reverse proxy is not what the API server sends, so a client's cache ends up wrong",
			Fix:       "turn off the reverse proxy's caching, and have it pass on every response whole, in order and unchanged",
		}, {
			ID:        frontCompresses,
			Component: report.RoleFront,
			Cause:     "watches break only for clients that accept gzip, as Go's do, so the reverse proxy holds back or damages what is compressed",
			Fix:       "turn compression off in the reverse proxy (in nginx, gzip off; in haproxy, no compression algo); until then, set disable-compression in kubeconfigs",
		}, {
			ID:        frontHTTP2,
			Component: report.RoleFront,
			Cause:     "watches break over HTTP/2 and work over HTTP/1.1, so the reverse proxy mishandles long HTTP/2 streams",
			Fix:       "upgrade the reverse proxy, or have it offer only HTTP/1.1; until then, run Go clients with DISABLE_HTTP2=true",
		},
	}
}

// FrontCause gives the cause of a violation that shows through the reverse proxy alone.
func FrontCause(code report.Violation) Cause {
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

const behindFront = "look up the request in the logs of the server of this type and of its store"

// BehindFront gives the fix and the component for a failure straight at the API server, where no proxy is left to suspect.
func BehindFront(failure report.Result) (fix string, component report.Role) {
	switch {
	case failure.Violation == violation.NoBookmarks:
		return "turn the API server's watch cache on", report.RoleAPIServer
	case failure.Remedy == compareDirectly:
		return behindFront, failure.Part
	}
	return failure.Remedy, failure.Part
}
