package trial

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// ExpectSuccess ends the attempt if a LIST or watch under test ended in an error, which came at that time.
func (t *T) ExpectSuccess(seen Exchange, err error, at time.Time) {
	if err == nil {
		return
	}
	message := fmt.Sprintf("after %s: %v", Round(at.Sub(seen.Sent)), err)
	if seen.Status == http.StatusOK {
		message = "200, then " + message
	}
	status, fromServer := errors.AsType[*wire.Status](err)
	// A watch comes after a LIST or a write, and so after a resourceVersion that was a number.
	hadNumbers := seen.Status == http.StatusOK || len(seen.Writes) > 0
	switch code := wire.Code(err); {
	case errors.Is(err, wire.ErrOpaqueRV) && hadNumbers:
		t.Failf(seen, violation.MalformedStream, "a resourceVersion is not a number, though the server's others are")
	case code == http.StatusTooManyRequests && status.BlamesWebhook():
		// This cache will never finish initializing.
		t.Failf(seen, violation.RequestRefused, "%s", message)
	case code == http.StatusForbidden, code == http.StatusUnauthorized, code == http.StatusTooManyRequests, wire.IsRedirect(err),
		errors.Is(err, wire.ErrOpaqueRV), errors.Is(err, wire.ErrUnavailable), errors.Is(err, panics.ErrRecovered):
		t.Must(err, seen.Request)
	case code == http.StatusGone:
		// A cache that has only just been filled begins after even a fresh resourceVersion.
		t.failAs(suspect, seen, violation.RequestRefused, message, err)
	case fromServer && status.TooLarge():
		t.Failf(seen, violation.TooLarge, "%s", message)
	case fromServer && status.InStream:
		t.failAs(statusKind(status), seen, violation.InStreamError, message, err)
	case fromServer:
		t.failAs(statusKind(status), seen, violation.RequestRefused, message, err)
	case errors.Is(err, wire.ErrMalformed):
		t.Failf(seen, violation.MalformedStream, "%s", message)
	case wire.IsTransient(err) && seen.Status == http.StatusOK:
		t.failAs(transient, seen, violation.KeepsClosing, message, err)
	}
	// Healthy servers close watches, but not time after time.
	t.FailIfRepeatedf(seen, violation.KeepsClosing, "%s", message)
}

// statusKind says how much an error status proves. Neither load nor a restart makes a server call a valid request invalid.
func statusKind(status *wire.Status) resultKind {
	switch {
	case wire.IsTransient(status):
		return suspect
	case status.Code >= http.StatusInternalServerError, status.Code == http.StatusRequestTimeout, status.Code == http.StatusNotFound:
		return failed
	}
	return proven
}
