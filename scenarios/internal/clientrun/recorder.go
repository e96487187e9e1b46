package clientrun

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// These bound what is kept of a program that sends thousands of requests a second.
	maxRequests, maxEvents, maxNotes, maxScopes, maxResponses = 300, 16, 200, 200, 3
	// burst is the time within which requests may all be one attempt.
	burst = 100 * time.Millisecond
	// exitLag is how long before its exit is known a process may have closed its connections.
	exitLag = 3 * time.Second
)

// recorder keeps what an instance has sent and been sent, in bounded memory.
type recorder struct {
	namespace string

	mu sync.Mutex
	// logsAll puts every request into the timeline, in place of the story of each LIST and watch.
	logsAll  bool
	restarts int
	// requests are those of the type under test.
	requests clientcheck.Requests
	lastID   int
	notes    []wire.TimelineEntry
	// connected, scopes and responses are about requests of any type.
	connected bool
	scopes    []watchScope
	responses []string
	// watching has the types that the latest process has watched.
	watching      map[schema.GroupResource]bool
	listedAtAnyRV bool
}

// watchScope is what a watch asks for.
type watchScope struct {
	resource schema.GroupVersionResource
	// namespace is empty for the instance's own, and for all.
	namespace      string
	labels, fields string
}

func (rec *recorder) locked(use func()) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	use()
}

// snapshot copies the requests, which change as they go on.
func (rec *recorder) snapshot() clientcheck.Requests {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	requests := make(clientcheck.Requests, len(rec.requests))
	for i, r := range rec.requests {
		requests[i] = new(*r)
	}
	return requests
}

func (rec *recorder) watchScopes() (scopes []watchScope) {
	rec.locked(func() { scopes = slices.Clone(rec.scopes) })
	return scopes
}

func (rec *recorder) hasConnected() (connected bool) {
	rec.locked(func() { connected = rec.connected })
	return connected
}

func (rec *recorder) watchesAll(resources []schema.GroupResource) (all bool) {
	rec.locked(func() {
		all = !slices.ContainsFunc(resources, func(r schema.GroupResource) bool { return !rec.watching[r] })
	})
	return all
}

// notef adds a line to the timeline. A long one loses its middle, but no fault.
func (rec *recorder) notef(kind report.MomentKind, format string, args ...any) {
	rec.locked(func() {
		if len(rec.notes) >= maxNotes {
			i := maxNotes/2 + max(0, slices.IndexFunc(rec.notes[maxNotes/2:], func(n wire.TimelineEntry) bool { return n.Kind != report.MomentFault }))
			rec.notes = slices.Delete(rec.notes, i, i+1)
		}
		rec.notes = append(rec.notes, wire.TimelineEntry{At: time.Now(), Kind: kind, Text: fmt.Sprintf(format, args...)})
	})
}

// logf is notef for a request.
func (rec *recorder) logf(kind report.MomentKind, format string, args ...any) {
	var wanted bool
	if rec.locked(func() { wanted = rec.logsAll }); wanted {
		rec.notef(kind, format, args...)
	}
}

// noteRequest is for every request, and keeps the scope of a watch.
func (rec *recorder) noteRequest(c *proxy.Call) {
	scope := watchScope{c.Resource, c.Namespace, c.Query.Get("labelSelector"), c.Query.Get("fieldSelector")}
	if scope.namespace == rec.namespace {
		scope.namespace = ""
	}
	if c.Name != "" {
		scope.fields = "metadata.name=" + c.Name
	}
	resource := c.Resource.GroupResource()
	if c.Method == http.MethodGet && !resource.Empty() && !isBookkeeping(resource) {
		rec.logf(report.MomentRequest, "%s", strings.TrimSpace(fmt.Sprintf("%s %s %.200s", c.Verb(), resource, c.Name)))
	}
	rec.locked(func() {
		rec.connected, rec.listedAtAnyRV = true, rec.listedAtAnyRV || listsAtAnyRV(c)
		if rec.watching == nil {
			rec.watching = map[schema.GroupResource]bool{}
		}
		if c.IsWatch() && len(rec.watching) < maxScopes {
			rec.watching[resource] = true
		}
		if c.IsWatch() && len(rec.scopes) < maxScopes && !slices.Contains(rec.scopes, scope) {
			rec.scopes = append(rec.scopes, scope)
		}
	})
}

// noteResponse keeps the last few different responses, which show what a program that never watches does instead.
func (rec *recorder) noteResponse(c *proxy.Call, status int) {
	response := fmt.Sprintf("%s %.200s (%d)", c.Method, c.URL.Path, status)
	rec.locked(func() {
		if !slices.Contains(rec.responses, response) {
			rec.responses = append(rec.responses[max(0, len(rec.responses)-maxResponses+1):], response)
		}
	})
}

// begin records a LIST or watch of the type under test. Only the recorder may read or change what it returns.
func (rec *recorder) begin(c *proxy.Call) *clientcheck.Request {
	seconds, _ := strconv.Atoi(c.Query.Get("timeoutSeconds"))
	// A LIST and its watch ask for the metadata alone under different names.
	metadataOnly := strings.Contains(c.Header.Get("Accept"), "as=PartialObjectMetadata")
	r := &clientcheck.Request{
		Selection: fmt.Sprint(c.Resource.Version, " ", c.Namespace, " ", c.Name, " ", c.Query.Get("labelSelector"), " ", c.Query.Get("fieldSelector"), " ", metadataOnly),
		Line:      fmt.Sprintf("%s %.500s", c.Method, c.URL.RequestURI()),
		Watch:     c.IsWatch(), WatchList: c.IsWatchList(), RV: c.RV(), Bookmarks: c.Query.Has("allowWatchBookmarks"),
		Timeout: time.Duration(seconds) * time.Second,
	}
	rec.locked(func() { rec.add(r) })
	return r
}

func (rec *recorder) add(r *clientcheck.Request) {
	if len(rec.requests) >= maxRequests {
		rec.evict()
	}
	rec.lastID++
	r.ID, r.Restarts, r.Sent = rec.lastID, rec.restarts, time.Now()
	rec.requests = append(rec.requests, r)
}

// evict drops the request that matters least: the oldest LIST that was answered, or else the oldest that is over.
func (rec *recorder) evict() {
	i := slices.IndexFunc(rec.requests, func(r *clientcheck.Request) bool { return !r.Watch && r.Status == http.StatusOK })
	if i < 0 {
		i = max(0, slices.IndexFunc(rec.requests, func(r *clientcheck.Request) bool { return r.End != "" }))
	}
	rec.requests = slices.Delete(rec.requests, i, i+1)
}

func (rec *recorder) answered(r *clientcheck.Request, status int) {
	rec.locked(func() { r.Status, r.Answered = status, cmp.Or(r.Answered, time.Now()) })
}

// refused keeps one of a burst of requests that get no answer, as HTTP libraries repeat those a few times by themselves.
func (rec *recorder) refused(r *clientcheck.Request, refusal proxy.Refusal) {
	rec.locked(func() {
		last := rec.requests.Where(func(other *clientcheck.Request) bool { return other.Selection == r.Selection && other.Unanswered() }).Last()
		r.Status, r.Answered, r.Detail, r.Faulted = refusal.Code, time.Now(), refusal.Detail, true
		if r.Unanswered() && last != nil && r.Sent.Sub(last.Sent) < burst {
			rec.requests = rec.requests.Where(func(other *clientcheck.Request) bool { return other != r })
		}
	})
}

// refusedDiscovery keeps one request of each burst, as a program's many controllers may all ask at once.
func (rec *recorder) refusedDiscovery(c *proxy.Call, refusal proxy.Refusal) {
	line := fmt.Sprintf("GET %.500s", c.URL.Path)
	rec.locked(func() {
		last := rec.requests.Where(func(r *clientcheck.Request) bool { return r.Line == line }).Last()
		if last != nil && time.Since(last.Sent) < burst {
			return
		}
		r := &clientcheck.Request{Selection: line, Line: line, Discovery: true, Status: refusal.Code, Detail: refusal.Detail, Faulted: true}
		rec.add(r)
		r.End, r.Answered, r.Ended = clientcheck.Closed, r.Sent, r.Sent
	})
}

func (rec *recorder) faulted(r *clientcheck.Request) { rec.locked(func() { r.Faulted = true }) }

func (rec *recorder) sentEvent(r *clientcheck.Request, event history.Event) {
	event.At = time.Now()
	rec.locked(func() {
		// What is written into a silent connection arrives nowhere.
		if r.End == "" {
			r.Events = append(r.Events[max(0, len(r.Events)-maxEvents+1):], event)
		}
	})
}

func (rec *recorder) sentError(r *clientcheck.Request, code int, message string) {
	rec.locked(func() { r.ErrorCode, r.Detail = code, strconv.Quote(message) })
}

// end keeps the first end that it is told.
func (rec *recorder) end(r *clientcheck.Request, how clientcheck.End) {
	rec.locked(func() {
		if r.End == "" {
			r.End, r.Ended = how, time.Now()
		}
	})
}

// endAll records that something below HTTP has ended the requests under way, and tells how many of them were watches.
func (rec *recorder) endAll(how clientcheck.End) (watches int) {
	rec.locked(func() {
		watches = len(rec.requests.Where((*clientcheck.Request).Open))
		for _, r := range rec.requests {
			if r.End == "" {
				r.End, r.Ended, r.Faulted = how, time.Now(), true
			}
		}
	})
	return watches
}

// restarted ends the watches of a process that has gone, so that they do not count as hung up.
func (rec *recorder) restarted() {
	rec.endAll(clientcheck.Cut)
	rec.locked(func() {
		rec.restarts, rec.watching = rec.restarts+1, nil
		for _, r := range rec.requests {
			if r.End == clientcheck.HungUp && time.Since(r.Ended) < exitLag {
				r.End, r.Faulted = clientcheck.Cut, true
			}
		}
	})
}
