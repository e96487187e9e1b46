package robustness

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
)

// streamWindow holds a few events, so that the API server soon feels a client that does not read. Go's own is 4 MiB.
const streamWindow = 4 << 10

// slowReaders are the watching clients of one API server, which a fault can keep from reading.
type slowReaders struct {
	next    http.RoundTripper
	stalled atomic.Bool
}

// before gives a config whose responses these clients read, until the context ends.
func (s *slowReaders) before(ctx context.Context, config *rest.Config) (*rest.Config, error) {
	secure, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	connections := &http.Transport{TLSClientConfig: secure, ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow}}
	context.AfterFunc(ctx, connections.CloseIdleConnections)
	config = rest.CopyConfig(config)
	s.next, config.Transport, config.TLSClientConfig = connections, s, rest.TLSClientConfig{}
	return config, nil
}

func (s *slowReaders) stall(server string) testbed.Fault {
	return testbed.Fault{
		Name:   "the clients of " + server + " stop reading their watches",
		Inject: func(context.Context) error { s.stalled.Store(true); return nil },
		Heal:   func(context.Context) error { s.stalled.Store(false); return nil },
	}
}

// RoundTrip implements http.RoundTripper.
func (s *slowReaders) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err == nil {
		response.Body = slowBody{response.Body, func() bool { return s.stalled.Load() && clock.Sleep(request.Context(), requestPause) == nil }}
	}
	return response, err
}

type slowBody struct {
	io.ReadCloser
	waited func() bool
}

func (b slowBody) Read(into []byte) (int, error) {
	for b.waited() {
		continue
	}
	return b.ReadCloser.Read(into)
}
