package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

// Reconnect says what a watch does when its connection ends without an ERROR. Resuming is part of the watch
// protocol, and is under test: the events of all connections are judged as one history.
type Reconnect int

const (
	// Resume reconnects from the last live event or bookmark, as healthy servers do close watches.
	Resume Reconnect = iota
	// UntilClosed ends with ErrClosed when the server closes the watch. It resumes only a connection that broke before its timeout.
	UntilClosed
	// ThroughRestarts also resumes after any 5xx, 401 or 403, however long the server is down.
	ThroughRestarts
	// NoReconnect ends the watch with its first connection, also if that broke.
	NoReconnect
)

const (
	// maxEmptyConnections in a row, each closed with no event, end a watch.
	maxEmptyConnections = 5
	// idleConnection is the age from which a connection with no event was merely idle, and does not count as empty.
	idleConnection = time.Second
	reconnectDelay = 50 * time.Millisecond
)

// ErrClosed means that the server ended the watch, and that it could not or should not be resumed.
var ErrClosed = errors.New("the server closed the watch")

var errDisconnected = errors.New("the client dropped the connection")

// run connects and reconnects until the watch ends, and returns why it did.
func (w *Watch) run(ctx context.Context, q Query) error {
	for empty := 0; ; {
		age, err := w.connect(ctx, q)
		w.mu.Lock()
		resumeAt, nothingSeen := w.resumeAt, len(w.recording.Events) == 0 && !w.live
		w.mu.Unlock()
		closed := errors.Is(err, ErrClosed)
		broke := closed && IsTransient(err) && (q.Timeout == 0 || age < q.Timeout)
		switch {
		case errors.Is(err, errDisconnected), w.reconnect == ThroughRestarts && isRestartError(err):
		case !closed, w.reconnect == NoReconnect, w.reconnect == UntilClosed && !broke:
			return err
		case w.reconnect != UntilClosed && resumeAt != "" && (resumeAt != q.RV || age >= idleConnection):
			empty = 0
		default:
			if empty++; empty == maxEmptyConnections {
				return fmt.Errorf("%w, %d times in a row and with no event", err, empty)
			}
		}
		switch {
		case resumeAt != "":
			w.log(report.MomentRequest, fmt.Sprintf("%v; resuming from %s", err, resumeAt))
			q.RV, q.Bookmarks, q.Stream = resumeAt, q.Bookmarks || q.Stream, false
		case broke && nothingSeen:
			w.log(report.MomentRequest, fmt.Sprintf("%v; reconnecting", err))
		case closed:
			return fmt.Errorf("%w before the end of its initial events", err)
		default:
			return fmt.Errorf("%w before the end of its initial events", ErrClosed)
		}
		if err := w.pause(ctx, err, broke); err != nil {
			return err
		}
	}
}

// pause comes between two connections. The server's timeout starts again with the next, so for a watch that runs
// until then, the pause counts as a delay.
func (w *Watch) pause(ctx context.Context, ended error, broke bool) error {
	sleep := func() error { return clock.Sleep(ctx, reconnectDelay) }
	if broke {
		w.trace.countRetry(ended)
	}
	switch {
	case errors.Is(ended, errDisconnected):
		return ctx.Err()
	case broke && w.reconnect == UntilClosed:
		return w.trace.delay(sleep)
	}
	return sleep()
}

// isRestartError has 401 and 403, which an aggregated server gives until it has read whom its host trusts.
func isRestartError(err error) bool {
	if code := Code(err); code == http.StatusUnauthorized || code == http.StatusForbidden {
		return true
	}
	return Code(err) >= http.StatusInternalServerError || IsTransient(err) || errors.Is(err, ErrClosed) || errors.Is(err, ErrUnavailable)
}
