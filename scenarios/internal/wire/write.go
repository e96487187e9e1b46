package wire

import (
	"context"
	"net/http"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Write is a change to one object.
type Write struct {
	Type history.EventType
	Name string
	// ID is in the body, and shows whether the write was applied.
	ID   history.WriteID
	Body any
}

// Written is an object as a write left it. A delete leaves none.
type Written struct {
	history.Object
	// ResponseLost is set if the response was lost, and the object was read afterwards.
	ResponseLost bool
}

// Write applies a change exactly once. If the response is lost, it reads the object to see whether a retry is needed.
func (c Collection) Write(ctx context.Context, w Write) (written Written, err error) {
	request := Request{Method: http.MethodDelete, Path: c.Path(w.Name)}
	switch w.Type {
	case history.Added:
		request = Request{Method: http.MethodPost, Path: c.Path(), Body: w.Body}
	case history.Modified:
		request.Method, request.Body = http.MethodPatch, w.Body
	}
	var stored object
	applied := func() (bool, error) {
		stored = object{}
		err := c.Client.Do(ctx, Request{Path: c.Path(w.Name)}, &stored)
		if Code(err) == http.StatusNotFound {
			return w.Type == history.Deleted, nil
		}
		found, _ := stored.summary(false)
		return err == nil && found.WriteID == w.ID, err
	}
	inDoubt := false
	err = c.Client.retry(ctx, request.Method, requestTries, func() (err error) {
		if inDoubt {
			if written.ResponseLost, err = applied(); written.ResponseLost || err != nil {
				return err
			}
		}
		stored = object{}
		err = c.Client.readOnce(ctx, request, request.into(&stored))
		// The first request may have arrived between the read and this one.
		if code := Code(err); inDoubt && (code == http.StatusConflict || code == http.StatusNotFound) {
			if written.ResponseLost, _ = applied(); written.ResponseLost {
				return nil
			}
		}
		inDoubt = inDoubt || Code(err)/100 != 4
		return err
	})
	if err == nil && w.Type != history.Deleted {
		written.Object, err = stored.summary(c.ByCluster)
	}
	return written, err
}

// WithGracePeriod returns a context that ends 2 s after its parent. A write that is in flight can then finish, and
// cannot race with the cleanup.
func WithGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, cancel) })
	return extended, func() { stop(); cancel() }
}
