package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// maxEvents is far above what any scenario writes, and bounds the memory that a runaway server can take.
const maxEvents = 500_000

// TimelineEntry is something that happened to a request, for the evidence of a failure.
type TimelineEntry struct {
	At   time.Time
	Kind report.MomentKind
	Text string
}

// Recording is what a watch has seen so far.
type Recording struct {
	Request string
	Sent    time.Time
	// Status is the HTTP status of the first connection, or zero before its headers.
	Status int
	// Answered is when the headers of the last connection came.
	Answered time.Time
	// Encoding is what the events came in.
	Encoding Encoding
	// Gzip is set if a connection was compressed.
	Gzip   bool
	Events []history.Event
	// Others counts the events about objects that are not recorded.
	Others   int
	Timeline []TimelineEntry
	// LastDelay is the last time that the request was delayed for a reason that says nothing about the watch, or else Sent.
	LastDelay time.Time
	// LastOtherInitial is when the last initial event about an object that is not recorded came.
	LastOtherInitial time.Time
	// Err is why the watch ended, or nil while it is open.
	Err   error
	Ended time.Time
}

// Watch records a watch in the background until it is stopped.
type Watch struct {
	collection Collection
	reconnect  Reconnect
	stop       context.CancelFunc
	trace      *Trace

	mu        sync.Mutex
	recording Recording
	// live is set once events are no longer initial ones, which come in name order and are no place to resume.
	live       bool
	resumeAt   string
	disconnect context.CancelFunc
}

// Watch starts a watch and returns at once.
func (c Collection) Watch(ctx context.Context, q Query, reconnect Reconnect) *Watch {
	ctx, stop := context.WithCancel(ctx)
	ctx, trace := WithTrace(ctx)
	if q.LongLived {
		ctx = context.WithValue(ctx, longLivedWatch{}, true)
	}
	w := &Watch{collection: c, reconnect: reconnect, stop: stop, trace: trace}
	w.recording = Recording{Request: c.Client.Describe(c.watchRequest(q)) + q.headers(), Sent: time.Now()}
	if !q.Stream && q.RV != "" && q.RV != AnyRV {
		w.live, w.resumeAt = true, q.RV
	}
	go func() {
		err := panics.Catch(func() error { return w.run(ctx, q) })
		if ctx.Err() == nil {
			w.log(report.MomentError, err.Error())
			w.update(func(r *Recording) { r.Err, r.Ended = err, time.Now() })
		}
	}()
	return w
}

func (c Collection) watchRequest(q Query) Request {
	request := c.Request(q)
	request.Query.Set("watch", "true")
	return request
}

// Stop ends the watch. The recording stays.
func (w *Watch) Stop() { w.stop() }

// Disconnect drops the present connection, as a network would.
func (w *Watch) Disconnect() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.disconnect != nil {
		w.disconnect()
	}
}

// EndInitialEvents tells a watch that began with initial events that it has had them all.
func (w *Watch) EndInitialEvents() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.live = true
}

// Recording is a view of what has been seen. Later events do not change it.
func (w *Watch) Recording() Recording {
	w.mu.Lock()
	defer w.mu.Unlock()
	view := w.recording
	if view.LastDelay = w.trace.Stats().LastDelay; view.LastDelay.IsZero() {
		view.LastDelay = view.Sent
	}
	view.Events, view.Timeline = slices.Clip(view.Events), slices.Clip(view.Timeline)
	return view
}

// connect records one connection, and returns how long it was open and why it ended.
func (w *Watch) connect(ctx context.Context, q Query) (time.Duration, error) {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	client := w.collection.Client
	var response *http.Response
	var sent time.Time
	err := client.retry(ctx, http.MethodGet, requestTries, func() (err error) {
		sent = time.Now()
		response, err = client.openOnce(ctx, w.collection.watchRequest(q)) //nolint:bodyclose // it is closed below
		if IsTransient(err) {
			w.log(report.MomentError, err.Error())
		}
		return err
	})
	if err != nil {
		w.answered(Code(err), nil)
		return 0, err
	}
	defer response.Body.Close()
	w.answered(response.StatusCode, disconnect)
	w.log(report.MomentRequest, response.Status)
	err = w.read(ctx, response, q)
	return time.Since(sent), err
}

func (w *Watch) read(ctx context.Context, response *http.Response, q Query) error {
	contentType := response.Header.Get("Content-Type")
	events := newEventReader(response.Body, contentType, w.collection, q.Encoding)
	for {
		event, err := events.next()
		status, isStatus := errors.AsType[*Status](err)
		switch {
		case ctx.Err() != nil:
			return errDisconnected
		case err == nil:
			w.update(func(r *Recording) {
				r.Encoding, r.Gzip = servedAs(contentType, events.kinds[0]), r.Gzip || response.Uncompressed
			})
			if err := w.record(event, q); err != nil {
				return err
			}
		case Code(err) == http.StatusTooManyRequests:
			return ErrClosed
		case isStatus:
			return w.collection.Client.transport.sanitize(status)
		case errors.Is(err, ErrMalformed), errors.Is(err, ErrOpaqueRV):
			return err
		case errors.Is(err, io.EOF) && !IsTransient(err):
			return ErrClosed
		default:
			// Clients resume a broken connection as they do a closed one.
			return connectionError{fmt.Errorf("%w, or the connection broke", ErrClosed)}
		}
	}
}

func (w *Watch) answered(status int, disconnect context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disconnect, w.recording.Answered = disconnect, time.Now()
	if w.recording.Status == 0 {
		w.recording.Status = status
	}
}

func (w *Watch) record(event history.Event, q Query) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if q.Stream {
		w.live = w.live || event.InitialEventsEnd
	} else {
		w.live = w.live || event.Type != history.Added
	}
	ours := event.Type == history.Bookmark || w.collection.records(event.Key)
	// After EndInitialEvents, initial events about others' objects may still be on their way.
	if w.live && (ours || w.resumeAt != "") {
		w.resumeAt = event.RV.String()
	}
	switch {
	case !ours:
		if w.recording.Others++; !w.live && event.Type == history.Added {
			w.recording.LastOtherInitial = time.Now()
		}
	case len(w.recording.Events) == maxEvents:
		return fmt.Errorf("%w: more than %d events", ErrMalformed, maxEvents)
	default:
		event.At = time.Now()
		w.recording.Events = append(w.recording.Events, event)
	}
	return nil
}

func (w *Watch) log(kind report.MomentKind, text string) {
	w.update(func(r *Recording) { r.Timeline = append(r.Timeline, TimelineEntry{time.Now(), kind, text}) })
}

func (w *Watch) update(change func(*Recording)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.recording)
}
