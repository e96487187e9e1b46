package clientrun

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// maxWrites in one step of a workload are a loop. It also bounds what is kept of them.
	maxWrites = 2000
	// maxWriteBytes is above what an API server takes, and writeLimit above the time that it allows.
	maxWriteBytes = 4 << 20
	writeLimit    = 70 * time.Second
)

// objectRef is an object, or with no name, all of a type in a namespace.
type objectRef struct {
	resource        schema.GroupResource
	namespace, name string
}

// writeLog keeps what an instance writes.
type writeLog struct {
	tenant   *tenant
	recorder *recorder
	// underWay is shared by the program's writes, so that they can be kept waiting.
	underWay sync.RWMutex

	mu   sync.Mutex
	step int
	// tries counts the step's writes, whatever came of them, and lastTry is when the last one ended.
	tries   int
	lastTry time.Time
	stored  []Write
	refused string
	// created has each object that the program or the workload has written, and tells whether they made it.
	created map[objectRef]bool
	// outside is the first of those that lies outside the instance's namespace.
	outside *objectRef
}

func newWriteLog(tenant *tenant, recorder *recorder) *writeLog {
	return &writeLog{tenant: tenant, recorder: recorder, created: map[objectRef]bool{}}
}

func (l *writeLog) locked(use func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	use()
}

// isBookkeeping holds for the types that tell how a controller runs, and not what it has done.
func isBookkeeping(resource schema.GroupResource) bool {
	return slices.Contains([]string{"events", "events.events.k8s.io", "leases.coordination.k8s.io"}, resource.String())
}

// kindOf is false for a request that stores nothing worth comparing, such as a review of access or an exec.
func (l *writeLog) kindOf(c *proxy.Call) (WriteKind, bool) {
	_, subresource, _ := strings.Cut(c.Name, "/")
	kind := WriteKind{c.Verb(), c.Resource.GroupResource(), subresource}
	if !kind.changesState() || c.Query.Has("dryRun") {
		return kind, false
	}
	_, stored := l.tenant.cluster.resourceAt(c.Resource)
	return kind, stored && (kind.Verb != "create" || slices.Contains([]string{"", "binding", "eviction"}, subresource))
}

func (l *writeLog) add(object objectRef, created bool) {
	l.locked(func() {
		if len(l.created) < 2*maxWrites {
			l.created[object] = l.created[object] || created
		}
		if object.namespace != l.tenant.namespace && l.outside == nil {
			l.outside = &object
		}
	})
}

func (l *writeLog) objects() (created map[objectRef]bool) {
	l.locked(func() { created = maps.Clone(l.created) })
	return created
}

func (l *writeLog) writes() (stored []Write) {
	l.locked(func() { stored = slices.Clone(l.stored) })
	return stored
}

func (l *writeLog) activity() (tries int, last time.Time) {
	l.locked(func() { tries, last = l.tries, l.lastTry })
	return tries, last
}

func (l *writeLog) lastRefused() (refused string) {
	l.locked(func() { refused = l.refused })
	return refused
}

// noteResponse keeps a refusal, also of a write to a type that the server does not have.
func (l *writeLog) noteResponse(kind WriteKind, status int) {
	if status >= http.StatusBadRequest && kind.changesState() {
		l.locked(func() { l.refused = fmt.Sprintf("%s: %d", kind, status) })
	}
}

// handle passes a write on, unless a fault deals with it.
func (l *writeLog) handle(c *proxy.Call, kind WriteKind, fault func(*WriteCall)) {
	body, _ := io.ReadAll(io.LimitReader(c.Body, maxWriteBytes)) // the server refuses what is cut off
	c.Body, c.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	l.underWay.RLock()
	defer l.underWay.RUnlock()
	// What the server stores must be known, even if the program has gone by then.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Context()), writeLimit)
	defer cancel()
	c.Request = c.WithContext(ctx)
	c.Header.Del("Accept-Encoding")

	name, _, _ := strings.Cut(c.Name, "/")
	call := &WriteCall{call: c, log: l, object: objectRef{kind.Resource, c.Namespace, name}}
	inBody, conditional := readWrite(c.Header.Get("Content-Type"), body)
	call.Write = Write{WriteKind: kind, Conditional: conditional && kind.Verb != "create", name: strings.ReplaceAll(cmp.Or(name, inBody), l.tenant.namespace, ownNamespace)}
	l.locked(func() { call.Step = l.step })
	if fault == nil {
		call.Forward()
	} else {
		fault(call)
	}
}

// WriteCall is a write on its way to the server. A fault calls one of the methods that answer it.
type WriteCall struct {
	Write
	call   *proxy.Call
	log    *writeLog
	object objectRef
}

func (w *WriteCall) String() string {
	return strings.TrimSpace(w.WriteKind.String() + " " + w.object.name)
}

// Forward passes the write on and the response back, and gives its status.
func (w *WriteCall) Forward() (status int) {
	w.forward(func(got int) { status = got })
	return status
}

// Refuse answers in the server's place.
func (w *WriteCall) Refuse(refusal proxy.Refusal) {
	w.ended(refusal.Code)
	w.call.Refuse(refusal)
}

// LoseResponse passes the write on. If the server takes it, stored is called, and the request is broken off.
func (w *WriteCall) LoseResponse(stored func()) {
	w.forward(func(status int) {
		if status < http.StatusMultipleChoices {
			stored()
			w.call.Drop()
		}
	})
}

func (w *WriteCall) forward(answered func(status int)) {
	w.call.Forward(func(response *http.Response) {
		body, err := io.ReadAll(response.Body)
		if _ = response.Body.Close(); err != nil {
			w.call.Drop()
		}
		response.Body = io.NopCloser(bytes.NewReader(body))
		if response.StatusCode < http.StatusMultipleChoices {
			summary, _ := wire.Frame{Object: body}.Summary()
			w.object.name = cmp.Or(w.object.name, summary.Name)
			w.log.add(w.object, response.StatusCode == http.StatusCreated && w.Subresource == "")
		}
		w.ended(response.StatusCode)
		answered(response.StatusCode)
	})
}

func (w *WriteCall) ended(status int) {
	l, kind := w.log, report.MomentError
	l.locked(func() {
		l.tries, l.lastTry = l.tries+1, time.Now()
		if status < http.StatusMultipleChoices && l.tries <= maxWrites {
			l.stored = append(l.stored, w.placed(l.stored))
		}
	})
	if status < http.StatusMultipleChoices {
		kind = report.MomentRequest
	}
	l.noteResponse(w.WriteKind, status)
	l.recorder.noteResponse(w.call, status)
	l.recorder.logf(kind, "%s: %d", w, status)
}

func (o objectRef) String() string {
	return fmt.Sprint(o.resource, " ", path.Join(o.namespace, o.name))
}
