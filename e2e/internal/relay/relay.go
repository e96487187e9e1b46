// Package relay passes TCP connections on to a server, byte for byte, so that TLS and credentials work as without it.
package relay

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

// Upstream gives the "host:port" of the server for a new connection.
type Upstream func() string

// To is the Upstream that never changes.
func To(address string) Upstream { return func() string { return address } }

// Relay listens on one loopback port. It never loses, repeats or reorders a byte.
type Relay struct {
	listener net.Listener
	upstream Upstream
	cancel   context.CancelFunc
	used     atomic.Bool
	// responses is locked while what the server sends is held back.
	responses sync.RWMutex
}

// Start serves until Close. Given a TLS configuration, the relay terminates TLS.
func Start(ctx context.Context, upstream Upstream, terminate *tls.Config) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", child.Port(0).Address())
	if err != nil {
		return nil, fmt.Errorf("opening a relay to %s: %w", upstream(), err)
	}
	if terminate != nil {
		listener = tls.NewListener(listener, terminate)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &Relay{listener: listener, upstream: upstream, cancel: cancel}
	go r.accept(ctx)
	return r, nil
}

// Port is where clients connect.
func (r *Relay) Port() child.Port { return child.Port(r.listener.Addr().(*net.TCPAddr).Port) }

// Used tells whether any client has connected.
func (r *Relay) Used() bool { return r.used.Load() }

// HoldResponses holds back what the server sends, until release is called.
func (r *Relay) HoldResponses() (release func()) {
	r.responses.Lock()
	return sync.OnceFunc(r.responses.Unlock)
}

// Close stops listening and ends every connection.
func (r *Relay) Close() {
	r.listener.Close()
	r.cancel()
}

func (r *Relay) accept(ctx context.Context) {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.used.Store(true)
		go r.forward(ctx, client, r.upstream())
	}
}

// forward ends both connections when either ends, which is all that their owners need to know of an error.
func (r *Relay) forward(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(gatedWriter{client, &r.responses}, server)
}

// gatedWriter waits while its gate is locked.
type gatedWriter struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gatedWriter) Write(data []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.to.Write(data)
}
