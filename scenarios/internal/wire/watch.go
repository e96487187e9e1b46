package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Reconnect says what a watch does when its connection ends without an ERROR.
type Reconnect int

const (
	// Resume reconnects from the last live event or bookmark, as healthy servers do close watches.
	Resume Reconnect = iota
	// Once ends the watch with ErrClosed.
	Once
	// ThroughRestarts also waits for a server that is down or answers 5xx.
	ThroughRestarts
)

const (
	// fruitlessConnections in a row, each closed with no event, end a watch.
	fruitlessConnections = 5
	reconnectPause       = 50 * time.Millisecond
	// maxEvents is far above what any scenario writes, and bounds the memory that a runaway server can take.
	maxEvents = 500_000
)

// ErrClosed means that the server ended the watch, and that it could not or should not be resumed.
var ErrClosed = errors.New("the server closed the watch")

// Note is something that happened to a connection.
type Note struct {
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
	// Encoding is what the events came in.
	Encoding Encoding
	Events   []history.Event
	// Others counts the events about objects that are not recorded.
	Others int
	Notes  []Note
	// Held is the last moment at which the request waited for its turn or for the end of a 429.
	Held time.Time
	// Err is why the watch ended, or nil while it is open.
	Err   error
	Ended time.Time
}

// Watch records a watch in the background until it is stopped.
type Watch struct {
	collection Collection
	reconnect  Reconnect
	stop       context.CancelFunc

	mu        sync.Mutex
	recording Recording
	// live is set once events are no longer initial ones, which come in name order and are no place to resume.
	live     bool
	resumeAt string
	cut      context.CancelFunc
	held     bool
}

// Watch starts a watch and returns at once.
func (c Collection) Watch(ctx context.Context, q Query, reconnect Reconnect) *Watch {
	ctx, stop := context.WithCancel(ctx)
	w := &Watch{collection: c, reconnect: reconnect, stop: stop, held: true}
	w.recording = Recording{Request: c.Client.Describe(c.watchRequest(q)), Sent: time.Now()}
	if !q.Stream && q.RV != "" && q.RV != AnyRV {
		w.live, w.resumeAt = true, q.RV
	}
	go func() {
		err := w.follow(ctx, q)
		if ctx.Err() == nil {
			w.note(report.MomentError, err.Error())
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

// Cut drops the present connection, as a network would.
func (w *Watch) Cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cut != nil {
		w.cut()
	}
}

// GoLive tells a watch that began with initial events that it has had them all.
func (w *Watch) GoLive() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.live = true
}

// Recording is a view of what has been seen. Later events do not change it.
func (w *Watch) Recording() Recording {
	w.mu.Lock()
	defer w.mu.Unlock()
	view := w.recording
	if w.held {
		view.Held = time.Now()
	}
	view.Events, view.Notes = slices.Clip(view.Events), slices.Clip(view.Notes)
	return view
}

func (w *Watch) follow(ctx context.Context, q Query) error {
	for fruitless := 0; ; {
		from, err := q.RV, w.connect(ctx, q)
		w.mu.Lock()
		resumeAt := w.resumeAt
		w.mu.Unlock()
		switch {
		case errors.Is(err, errCut), w.reconnect == ThroughRestarts && passing(err):
		case !errors.Is(err, ErrClosed) || w.reconnect == Once:
			return err
		case resumeAt != from:
			fruitless = 0
		default:
			if fruitless++; fruitless == fruitlessConnections {
				return fmt.Errorf("%w %d times in a row, with no event", ErrClosed, fruitless)
			}
		}
		if resumeAt == "" {
			return fmt.Errorf("%w before the end of its initial events", ErrClosed)
		}
		w.note(report.MomentRequest, fmt.Sprintf("%v; resuming from %s", err, resumeAt))
		q.RV, q.Bookmarks, q.Stream = resumeAt, q.Bookmarks || q.Stream, false
		if !errors.Is(err, errCut) && control.Sleep(ctx, reconnectPause) != nil || ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// passing tells whether an error is one that a restarting server gives.
func passing(err error) bool {
	code := Code(err)
	return code >= http.StatusInternalServerError || code == 0 && !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrOpaqueRV)
}

var errCut = errors.New("the client dropped the connection")

// connect records one connection, and returns why it ended.
func (w *Watch) connect(ctx context.Context, q Query) error {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	request := w.collection.watchRequest(q)
	response, err := w.collection.Client.open(ctx, request, w.hold)
	if err != nil {
		w.answered(Code(err), nil)
		return err
	}
	defer response.Body.Close()
	w.answered(response.StatusCode, cut)
	w.note(report.MomentRequest, response.Status)
	contentType := response.Header.Get("Content-Type")
	events := newEventReader(response.Body, contentType, w.collection, q.Encoding)
	for {
		event, err := events.next()
		status, isStatus := errors.AsType[*Status](err)
		switch {
		case ctx.Err() != nil:
			return errCut
		case err == nil:
			w.update(func(r *Recording) { r.Encoding = servedAs(contentType, events.kinds[0]) })
			if err := w.record(event, q); err != nil {
				return err
			}
		case Code(err) == http.StatusTooManyRequests:
			return ErrClosed
		case isStatus:
			return status.fitToShow(response)
		case errors.Is(err, ErrMalformed), errors.Is(err, ErrOpaqueRV):
			return err
		default:
			// Clients resume a broken connection as they do a closed one.
			return ErrClosed
		}
	}
}

func (w *Watch) hold(held bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A reconnection gives a server that keeps closing no more time.
	if w.recording.Status == 0 {
		w.held, w.recording.Held = held, time.Now()
	}
}

func (w *Watch) answered(status int, cut context.CancelFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cut = cut
	if w.recording.Status == 0 {
		w.recording.Status = status
	}
}

func (w *Watch) record(event history.Event, q Query) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if q.Stream {
		w.live = w.live || event.EndMarker
	} else {
		w.live = w.live || event.Type != history.Added
	}
	ours := event.Type == history.Bookmark || w.collection.records(event.Key)
	// After GoLive, initial events about others' objects may still be on their way.
	if w.live && (ours || w.resumeAt != "") {
		w.resumeAt = event.RV.String()
	}
	switch {
	case !ours:
		w.recording.Others++
	case len(w.recording.Events) == maxEvents:
		return fmt.Errorf("%w: more than %d events", ErrMalformed, maxEvents)
	default:
		event.At = time.Now()
		w.recording.Events = append(w.recording.Events, event)
	}
	return nil
}

func (w *Watch) note(kind report.MomentKind, text string) {
	w.update(func(r *Recording) { r.Notes = append(r.Notes, Note{time.Now(), kind, text}) })
}

func (w *Watch) update(change func(*Recording)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.recording)
}
