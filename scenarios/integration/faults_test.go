package integration

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// caught says which scenarios must fail, and with which violation.
type caught map[report.ScenarioID]report.Violation

type faultCase struct {
	name string
	fault
	caught caught
}

const (
	sweep      = report.ScenarioID("sweep/resource")
	fromList   = "consistent-watch/from-list"
	stream     = "watchlist/stream"
	restricted = "restricted"
)

// reportedFaults are those of public bug reports.
func reportedFaults() []faultCase {
	return []faultCase{
		{
			"a stream gets no bookmark", fault{event: drop(event.isBookmark)},
			caught{
				stream: v.NoEndMarker, "watchlist/fallback": v.InformerHang, sweep: v.NoEndMarker,
				"consistent-watch/bookmark-progress": v.NoBookmarks,
			},
		}, {
			"a restricted user's stream gets no bookmark",
			fault{when: func(c *call) bool { return c.Header.Get("Impersonate-User") == restricted }, event: drop(event.isBookmark)},
			caught{sweep: v.NoEndMarker},
		}, {
			"the initial-events-end bookmark lacks its annotation", fault{event: change(event.endsInitialEvents, func(e *event) { e.Object.SetAnnotations(nil) })},
			caught{stream: v.NoEndMarker, sweep: v.NoEndMarker},
		}, {
			"a watch from a LIST replays what exists", fault{when: (*call).fromRV, request: set("resourceVersion", "0")},
			caught{fromList: v.ReplayedEvent, sweep: v.ReplayedEvent},
		}, {
			"silence where a 410 is due", fault{when: fromRVOne, event: drop(anyEvent), neverEnds: true},
			caught{"consistent-watch/expired": v.SilentExpiry, sweep: v.SilentExpiry},
		}, {
			"headers are held back", fault{lateHeaders: true},
			caught{"consistent-watch/prompt": v.HeldBack},
		}, {
			"small events are held back", fault{noFlush: true},
			caught{"consistent-watch/prompt": v.HeldBack, sweep: v.NoEndMarker},
		}, {
			"DELETED is lost", fault{event: drop(ofType("DELETED"))},
			caught{fromList: v.LostEvent, "wildcard/informer": v.InformerStale, "consistent-watch/selectors": v.LostEvent},
		}, {
			"events arrive twice", fault{event: func(c *call, e event) { c.send(e, e) }},
			caught{fromList: v.DuplicateEvent, sweep: v.DuplicateEvent},
		}, {
			"a plain watch at 0 gets 422",
			fault{
				when:    func(c *call) bool { return c.watches() && !c.streams() && c.rv() == "0" },
				request: refuse(http.StatusUnprocessableEntity, "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled"),
			},
			caught{"consistent-watch/any-version": v.RequestRefused, sweep: v.RequestRefused},
		}, {
			"the revision goes back", fault{list: func(_ *call, l *unstructured.UnstructuredList) { l.SetResourceVersion("2") }},
			caught{"consistent-watch/fresh-list": v.StaleList},
		},
	}
}

func eventFaults() []faultCase {
	return []faultCase{
		{
			"one event in a hundred is lost", fault{event: func(c *call, e event) { sendUnless(c, e, c.count%100 == 0) }},
			caught{stream: v.WrongInitialState},
		}, {
			"two events change places", fault{event: swapFifthAndSixth},
			caught{fromList: v.OutOfOrder},
		}, {
			"MODIFIED comes as ADDED", fault{event: change(ofType("MODIFIED"), func(e *event) { e.Type = "ADDED" })},
			caught{fromList: v.UnexpectedEvent},
		}, {
			"an event has a stale body", fault{event: change(ofType("MODIFIED"), func(e *event) { delete(e.Object.Object, "data") })},
			caught{fromList: v.UnexpectedEvent},
		}, {
			"the watch falls silent", fault{event: func(c *call, e event) { sendUnless(c, e, c.count > 10) }},
			caught{fromList: v.Stalled},
		}, {
			"a large event is dropped", fault{event: drop(func(e event) bool { return len(e.Object.GetAnnotations()["watchmatrix.io/padding"]) > 64<<10 })},
			caught{"consistent-watch/large-event": v.LostEvent},
		}, {
			"an event is not JSON", fault{event: func(c *call, _ event) { _, _ = c.Write([]byte("<html>\n")) }},
			caught{fromList: v.MalformedStream, sweep: v.MalformedStream},
		}, {
			"a bookmark has another kind", fault{event: change(event.isBookmark, func(e *event) { e.Object.SetKind("Backing") })},
			caught{stream: v.MalformedStream, sweep: v.MalformedStream},
		}, {
			"every event has another kind", fault{event: change(anyEvent, func(e *event) { e.Object.SetKind("Backing") })},
			caught{fromList: v.MalformedStream, sweep: v.MalformedStream},
		}, {
			"a bookmark's version is not a number", fault{event: change(event.isBookmark, func(e *event) { e.Object.SetResourceVersion("abc") })},
			caught{stream: v.MalformedStream, sweep: v.MalformedStream},
		}, {
			"a name that was deleted stays so", fault{event: keepTombstone},
			caught{"consistent-watch/same-name": v.LostEvent},
		}, {
			"a watch from a version is closed at once", fault{when: func(c *call) bool { return c.fromRV() && !fromRVOne(c) }, request: func(*call) bool { return true }},
			caught{sweep: v.KeepsClosing},
		}, {
			"a watch from a fresh version expires", fault{when: (*call).fromRV, request: refuse(http.StatusGone, "too old resource version")},
			caught{fromList: v.RequestRefused, sweep: v.RequestRefused},
		}, {
			"a field selector matches nothing", fault{when: func(c *call) bool { return c.query.Has("fieldSelector") }, request: set("fieldSelector", "metadata.name=x")},
			caught{sweep: v.WrongInitialState},
		}, {
			"a 500 comes inside the 200", fault{event: change(event.isBookmark, func(e *event) { *e = errorEvent(500, "broken") })},
			caught{"consistent-watch/with-bookmarks": v.InStreamError, sweep: v.InStreamError},
		}, {
			"every watch is closed at once", fault{when: (*call).watches, request: func(*call) bool { return true }},
			caught{fromList: v.KeepsClosing, sweep: v.KeepsClosing},
		}, {
			"a bookmark runs ahead", fault{event: change(event.isBookmark, moveRV(1_000_000))},
			caught{"consistent-watch/resume": v.BookmarkAhead},
		}, {
			"a bookmark runs ahead, but not in the first connection", fault{event: afterAWatchWithNoBookmark(change(event.isBookmark, moveRV(1_000_000)))},
			caught{"consistent-watch/resume": v.BookmarkAhead},
		}, {
			"bookmarks come unasked", fault{event: func(c *call, e event) { c.send(e, e.bookmark(nil)) }},
			caught{fromList: v.UnexpectedEvent},
		}, {
			"bookmarks stay at the last event", fault{event: freezeBookmarks},
			caught{"consistent-watch/bookmark-progress": v.BookmarksStalled},
		},
	}
}

func optionFaults() []faultCase {
	resumed := func(c *call) bool { return c.fromRV() && !c.query.Has("allowWatchBookmarks") }
	bare := func(c *call) bool { return c.watches() && c.rv() == "" && !c.streams() }
	const tooLarge = "Timeout: Too large resource version: 9, current: 8"
	return []faultCase{
		{
			"a resumed watch repeats the last event",
			fault{when: resumed, request: func(c *call) bool { c.query.Set("resourceVersion", shifted(c.rv(), -1)); return false }},
			caught{"consistent-watch/resume": v.DuplicateEvent},
		}, {
			"a resumed watch skips an event",
			fault{when: resumed, event: func(c *call, e event) { sendUnless(c, e, c.count == 1) }},
			caught{"consistent-watch/resume": v.LostEvent},
		}, {
			"the label selector is dropped", fault{when: (*call).watches, request: remove("labelSelector")},
			caught{"consistent-watch/selectors": v.FilterLeak},
		}, {
			"the field selector is dropped", fault{request: remove("fieldSelector")},
			caught{"consistent-watch/selectors": v.FilterLeak, sweep: v.FilterLeak},
		}, {
			"the namespace is dropped", fault{when: (*call).watches, request: dropNamespace},
			caught{"consistent-watch/selectors": v.FilterLeak},
		}, {
			"the timeout is dropped", fault{request: remove("timeoutSeconds")},
			caught{"consistent-watch/prompt": v.TimeoutIgnored, sweep: v.TimeoutIgnored},
		}, {
			"a bare watch lacks an object", fault{when: bare, event: drop(func(e event) bool { return strings.HasSuffix(e.Object.GetName(), "-003") })},
			caught{"consistent-watch/most-recent": v.WrongInitialState},
		}, {
			"a bare wildcard watch ends in 504",
			fault{when: func(c *call) bool { return bare(c) && c.wildcard() }, event: func(c *call, _ event) { c.send(errorEvent(504, tooLarge)) }},
			caught{"wildcard/most-recent": v.TooLarge},
		}, {
			"a wildcard watch misses a namespace",
			fault{when: (*call).wildcard, event: drop(func(e event) bool { return strings.HasSuffix(e.Object.GetNamespace(), "-2") })},
			caught{"wildcard/list-then-watch": v.LostEvent},
		}, {
			"a wildcard watch expires at its first update",
			fault{when: (*call).wildcard, event: change(ofType("MODIFIED"), func(e *event) { *e = errorEvent(410, "too old resource version") })},
			caught{"wildcard/informer": v.RelistStorm},
		}, {
			"NotOlderThan ends in 504",
			fault{when: func(c *call) bool { return !c.watches() && c.query.Has("resourceVersionMatch") }, request: refuse(504, tooLarge)},
			caught{"consistent-watch/not-older-than": v.TooLarge},
		},
	}
}

func streamFaults() []faultCase {
	annotation := map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	return []faultCase{
		{
			"the initial-events-end bookmark comes first",
			fault{when: (*call).streams, event: func(c *call, e event) {
				if c.count == 1 {
					c.send(e.bookmark(annotation))
				}
				sendUnless(c, e, e.endsInitialEvents())
			}},
			caught{stream: v.WrongInitialState, sweep: v.WrongInitialState},
		}, {
			"the initial-events-end bookmark is at an old resourceVersion", fault{event: change(event.endsInitialEvents, func(e *event) { e.Object.SetResourceVersion("1") })},
			caught{stream: v.WrongInitialState, sweep: v.WrongInitialState},
		}, {
			"an empty collection gets no initial-events-end bookmark", fault{event: func(c *call, e event) { sendUnless(c, e, c.count == 1 && e.endsInitialEvents()) }},
			caught{stream: v.NoEndMarker},
		}, {
			"a metadata stream gets no initial-events-end bookmark", fault{when: func(c *call) bool { return c.accepts("PartialObjectMetadata") }, event: drop(event.endsInitialEvents)},
			caught{"watchlist/encodings": v.NoEndMarker},
		}, {
			"a protobuf stream loses its options",
			fault{when: asProtobuf, request: remove("allowWatchBookmarks")},
			caught{"watchlist/encodings": v.NoEndMarker},
		}, {
			"a protobuf stream loses DELETED", fault{when: asProtobuf, event: drop(ofType("DELETED"))},
			caught{"watchlist/encodings": v.LostEvent},
		}, {
			"a protobuf bookmark has another kind", fault{when: asProtobuf, event: change(event.isBookmark, func(e *event) { e.Object.SetKind("Backing") })},
			caught{"watchlist/encodings": v.MalformedStream},
		}, {
			"a protobuf stream ends in a 500", fault{when: asProtobuf, event: change(event.isBookmark, func(e *event) { *e = errorEvent(500, "broken") })},
			caught{"watchlist/encodings": v.InStreamError},
		}, {
			"a stream is refused with 500", fault{when: (*call).streams, request: refuse(500, "broken")},
			caught{stream: v.RequestRefused, sweep: v.RequestRefused},
		}, {
			"every stream is closed before its initial-events-end bookmark",
			fault{when: (*call).streams, event: func(c *call, _ event) { c.hangUp = true }},
			caught{stream: v.KeepsClosing},
		},
	}
}

func listFaults() []faultCase {
	const fresh, paging = "consistent-watch/fresh-list", "consistent-watch/paging"
	laterPage := func(c *call) bool { return c.query.Has("continue") }
	consistent := func(c *call) bool { return c.query.Has("labelSelector") && c.rv() == "" }
	return []faultCase{
		{"a consistent LIST is cached", fault{when: consistent, list: firstAnswerForEver()}, caught{fresh: v.StaleList}},
		{"a LIST at 0 never catches up", fault{when: func(c *call) bool { return c.query.Has("labelSelector") && c.rv() == "0" }, list: emptyAt("2")}, caught{fresh: v.Stalled}},
		{
			"a consistent LIST stalls",
			fault{when: consistent, request: func(*call) bool { time.Sleep(3 * time.Second); return false }},
			caught{fresh: v.SlowList},
		},
		{"a LIST lacks an object", fault{list: func(_ *call, l *unstructured.UnstructuredList) { l.Items = l.Items[min(1, len(l.Items)):] }}, caught{fresh: v.WrongList}},
		{"NotOlderThan is answered from before", fault{when: func(c *call) bool { return c.query.Has("resourceVersionMatch") }, list: emptyAt("2")}, caught{"consistent-watch/not-older-than": v.StaleList}},
		{
			"a later page is from another moment",
			fault{when: laterPage, list: func(_ *call, l *unstructured.UnstructuredList) {
				l.SetResourceVersion(shifted(l.GetResourceVersion(), 1))
			}},
			caught{paging: v.WrongList},
		},
		{"a later page repeats an object", fault{when: laterPage, list: func(_ *call, l *unstructured.UnstructuredList) { l.Items = append(l.Items, l.Items...) }}, caught{paging: v.WrongList}},
		{"a LIST has no bodies", fault{list: stripBodies}, caught{fresh: v.WrongList}},
		{"the pages end early", fault{list: func(_ *call, l *unstructured.UnstructuredList) { l.SetContinue("") }}, caught{paging: v.WrongList}},
	}
}

func anyEvent(event) bool { return true }

func asProtobuf(c *call) bool { return c.accepts("protobuf") }

func fromRVOne(c *call) bool { return c.rv() == "1" }

func ofType(name string) func(event) bool { return func(e event) bool { return e.Type == name } }

func sendUnless(c *call, e event, dropped bool) {
	if !dropped {
		c.send(e)
	}
}

func drop(match func(event) bool) func(*call, event) {
	return func(c *call, e event) { sendUnless(c, e, match(e)) }
}

func change(match func(event) bool, edit func(*event)) func(*call, event) {
	return func(c *call, e event) {
		if match(e) {
			edit(&e)
		}
		c.send(e)
	}
}

func moveRV(by int) func(*event) {
	return func(e *event) { e.Object.SetResourceVersion(shifted(e.Object.GetResourceVersion(), by)) }
}

func swapFifthAndSixth(c *call, e event) {
	switch c.count {
	case 5:
		c.kept = &e
	case 6:
		c.send(e, *c.kept)
	default:
		c.send(e)
	}
}

func freezeBookmarks(c *call, e event) {
	switch {
	case !e.isBookmark():
		c.kept = &e
		c.send(e)
	case c.kept != nil:
		c.send(c.kept.bookmark(nil))
	}
}

// afterAWatchWithNoBookmark plays a busy server, which misses the moment for the first watch's bookmark.
// No bookmark comes while nothing is written, as on an etcd with no progress interval.
func afterAWatchWithNoBookmark(next func(*call, event)) func(*call, event) {
	var first atomic.Pointer[call]
	return func(c *call, e event) {
		if c.query.Has("allowWatchBookmarks") {
			first.CompareAndSwap(nil, c)
		}
		if !e.isBookmark() || c != first.Load() && c.count > 1 {
			next(c, e)
		}
	}
}

func keepTombstone(c *call, e event) {
	sendUnless(c, e, c.kept != nil && c.kept.Object.GetName() == e.Object.GetName())
	if e.Type == "DELETED" {
		c.kept = &e
	}
}

func stripBodies(_ *call, l *unstructured.UnstructuredList) {
	for _, item := range l.Items {
		delete(item.Object, "data")
	}
}

func set(option, value string) func(*call) bool {
	return func(c *call) bool { c.query.Set(option, value); return false }
}

func remove(option string) func(*call) bool {
	return func(c *call) bool { c.query.Del(option); return false }
}

func refuse(code int, message string) func(*call) bool {
	return func(c *call) bool { return c.refuse(code, message) }
}

func dropNamespace(c *call) bool {
	if before, after, found := strings.Cut(c.URL.Path, "/namespaces/"); found {
		_, resource, _ := strings.Cut(after, "/")
		c.URL.Path = before + "/" + resource
	}
	return false
}

func emptyAt(rv string) func(*call, *unstructured.UnstructuredList) {
	return func(_ *call, l *unstructured.UnstructuredList) {
		l.Items = nil
		l.SetResourceVersion(rv)
	}
}

func firstAnswerForEver() func(*call, *unstructured.UnstructuredList) {
	var once sync.Once
	var first *unstructured.UnstructuredList
	return func(_ *call, l *unstructured.UnstructuredList) {
		once.Do(func() { first = l.DeepCopy() })
		*l = *first.DeepCopy()
	}
}
