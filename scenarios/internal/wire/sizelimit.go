package wire

import (
	"fmt"
	"io"
	"net/http"
)

const (
	// maxEventBytes is client-go's limit too, and ten times the largest object that etcd takes by default.
	maxEventBytes = 16 << 20
	// maxObjectBytes bounds a response that is decoded in one piece, and each item of a list.
	maxObjectBytes = maxEventBytes
	// maxListBytes bounds every response but a watch.
	maxListBytes = 256 << 20
)

// tooLargeError is something past its size limit. A retry would only read it again.
type tooLargeError struct {
	what  string
	limit int64
}

func (e tooLargeError) Error() string {
	return fmt.Sprintf("%v: %s is larger than %d MiB", ErrMalformed, e.what, e.limit>>20)
}

func (tooLargeError) Unwrap() error { return ErrMalformed }

var errEventTooLarge = tooLargeError{"an event", maxEventBytes}

// limitedReader fails with a tooLargeError, where io.LimitReader would look like a connection that broke.
// Setting read to zero starts the next item of a stream.
type limitedReader struct {
	io.Reader
	max  tooLargeError
	read int64
}

func (r *limitedReader) Read(into []byte) (int, error) {
	if r.read > r.max.limit {
		return 0, r.max
	}
	n, err := r.Reader.Read(into[:min(int64(len(into)), r.max.limit-r.read+1)])
	r.read += int64(n)
	return n, err
}

func limitResponse(body io.Reader, path string, limit int64) io.Reader {
	return &limitedReader{Reader: body, max: tooLargeError{"the answer to " + path, limit}}
}

func limitBody(request *http.Request, response *http.Response, limit int64) {
	response.Body = struct {
		io.Reader
		io.Closer
	}{limitResponse(response.Body, request.URL.Path, limit), response.Body}
}

// limitResponses is for client-go's discovery, which reads a response whole.
func limitResponses(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil {
			limitBody(request, response, maxObjectBytes)
		}
		return response, err
	})
}
