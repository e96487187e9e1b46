package wire

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

// transport wraps every request of a client, those of informers and discovery too. It honours Retry-After, refuses
// redirects, marks connection errors, and remembers the credentials that must be kept out of messages.
type transport struct {
	connections *connectionLimiter
	usedHTTP2   atomic.Bool

	mu          sync.Mutex
	credentials []string
	// throttle is the response whose Retry-After ends at retryAt.
	throttle *Status
	retryAt  time.Time
}

// rawRequest marks the context of a request that is not client-go's.
type rawRequest struct{}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (t *transport) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		ctx := request.Context()
		t.recordCredential(request)
		if err := t.awaitRetryAfter(ctx); err != nil {
			return nil, err
		}
		mark := func(err error) error {
			// client-go tells by the very error whether to resume a watch or to list again.
			if marked := markConnectionError(ctx, err); ctx.Value(rawRequest{}) != nil {
				return marked
			}
			return err
		}
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, mark(err)
		}
		t.usedHTTP2.CompareAndSwap(false, response.ProtoMajor == 2)
		// An http.Client would follow it, and the credential is added to every request, wherever that goes.
		if response.StatusCode/100 == 3 {
			_ = response.Body.Close() // it is not read
			return nil, t.sanitize(redirect(response))
		}
		response.Body = &errorMarkingBody{ReadCloser: response.Body, mark: mark}
		if !isWatch(request) {
			limitBody(request, response, maxListBytes)
		}
		if response.StatusCode == http.StatusTooManyRequests || response.StatusCode/100 == 5 {
			t.recordRefusal(ctx, response)
		}
		return response, nil
	})
}

func isWatch(request *http.Request) bool { return request.URL.Query().Has("watch") }

// markConnectionError makes a connectionError of an error that a retry may get past.
func markConnectionError(ctx context.Context, err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || ctx.Err() != nil {
		return err
	}
	// A client that resumed after this would meet it again in every stream.
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	traceOf(ctx).countTransientError()
	return connectionError{err}
}

type errorMarkingBody struct {
	io.ReadCloser
	mark func(error) error
	// closed is set once the reader has hung up, as an informer does on an ERROR. That is no connection error.
	closed atomic.Bool
}

func (b *errorMarkingBody) Close() error {
	b.closed.Store(true)
	return b.ReadCloser.Close()
}

func (b *errorMarkingBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) && !b.closed.Load() {
		err = b.mark(err)
	}
	return n, err
}

// recordRefusal applies a Retry-After to every request. A watch cache that is initializing speaks for its own type only.
func (t *transport) recordRefusal(ctx context.Context, response *http.Response) {
	var read bytes.Buffer
	status := t.sanitize(readStatus(response, io.TeeReader(response.Body, &read)))
	_ = response.Body.Close() // what was read is all that is kept
	response.Body = io.NopCloser(&read)
	if status.Code != http.StatusTooManyRequests && !IsTransient(status) {
		return
	}
	traceOf(ctx).countTransientError()
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(status.retryAfter); until.After(t.retryAt) && !strings.Contains(status.Message, "initializing") {
		t.throttle, t.retryAt = status, until
	}
}

// retryAfter is how much longer no request may be sent, and the response that said so.
func (t *transport) retryAfter() (time.Duration, *Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Until(t.retryAt), t.throttle
}

// awaitRetryAfter returns the server's own error if the wait would be too long.
func (t *transport) awaitRetryAfter(ctx context.Context) error {
	for giveUp := time.Now().Add(clock.OutageLimit); ; {
		left, throttle := t.retryAfter()
		if left <= 0 {
			return nil
		}
		if left > time.Until(giveUp) {
			return throttle
		}
		if err := traceOf(ctx).delay(func() error { return clock.Sleep(ctx, left) }); err != nil {
			return err
		}
	}
}

func (t *transport) recordCredential(request *http.Request) {
	_, credential, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	t.mu.Lock()
	defer t.mu.Unlock()
	if credential != "" && !slices.Contains(t.credentials, credential) {
		t.credentials = append(t.credentials, credential)
	}
}

// redact shortens a message, and takes out every credential that was sent, in case the server quoted it.
func (t *transport) redact(message string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, credential := range t.credentials {
		message = strings.ReplaceAll(message, credential, "[redacted]")
	}
	return shorten(message)
}

func (t *transport) sanitize(status *Status) *Status {
	status.Message = t.redact(status.Message)
	return status
}

// sanitizeError makes an error of client-go safe to show. client-go quotes a proxy's page, and whatever the server said.
func (t *transport) sanitizeError(err error) error {
	failed, ok := errors.AsType[*apierrors.StatusError](err)
	own, isOwn := errors.AsType[*Status](err)
	tooLarge, isTooLarge := errors.AsType[tooLargeError](err)
	switch {
	case err == nil:
		return nil
	case isOwn:
		return own
	case isTooLarge:
		return tooLarge
	case !ok:
		return errors.New(t.redact(err.Error()))
	}
	status := &Status{Code: int(failed.Status().Code), Message: failed.Error()}
	if apierrors.IsUnexpectedServerError(err) {
		status.Message = http.StatusText(status.Code)
	}
	return t.sanitize(status)
}
