package process

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

// relay passes TCP connections on to servers, and can hold back what the servers send. It loses nothing.
type relay struct {
	// ports stand for the servers' ports, in their order.
	ports []child.Port
	close context.CancelFunc
	gate  sync.RWMutex
}

// route chooses the server of a new connection.
type route func() child.Port

func routeTo(server child.Port) route { return func() child.Port { return server } }

func startRelay(ctx context.Context, servers []child.Port) (*relay, error) {
	var routes []route
	for _, server := range servers {
		routes = append(routes, routeTo(server))
	}
	return startRoutes(ctx, nil, routes...)
}

// startRoutes opens a port for each route. Given a TLS configuration, the relay takes TLS off what it passes on.
func startRoutes(ctx context.Context, secure *tls.Config, routes ...route) (*relay, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &relay{close: cancel}
	for _, server := range routes {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", child.Port(0).Address())
		if err != nil {
			cancel()
			return nil, fmt.Errorf("opening a relay to %s: %w", server().Address(), err)
		}
		if secure != nil {
			listener = tls.NewListener(listener, secure)
		}
		context.AfterFunc(life, func() { listener.Close() })
		r.ports = append(r.ports, child.Port(listener.Addr().(*net.TCPAddr).Port))
		go r.accept(life, listener, server)
	}
	return r, nil
}

func (r *relay) accept(ctx context.Context, listener net.Listener, server route) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go r.pass(ctx, client, server())
	}
}

// pass ends both connections when either ends, which is all that their owners need to know of an error.
func (r *relay) pass(ctx context.Context, client net.Conn, to child.Port) {
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", to.Address())
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(gated{client, &r.gate}, server)
}

func (r *relay) hold() (release func()) {
	r.gate.Lock()
	return sync.OnceFunc(r.gate.Unlock)
}

// gated is a writer that waits while its gate is locked.
type gated struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gated) Write(data []byte) (int, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.to.Write(data)
}
