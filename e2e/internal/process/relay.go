package process

import (
	"context"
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

func startRelay(ctx context.Context, servers []child.Port) (*relay, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &relay{close: cancel}
	for _, server := range servers {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(child.Loopback)})
		if err != nil {
			cancel()
			return nil, fmt.Errorf("opening a relay to %s: %w", server.Address(), err)
		}
		context.AfterFunc(life, func() { listener.Close() })
		r.ports = append(r.ports, child.Port(listener.Addr().(*net.TCPAddr).Port))
		go r.accept(life, listener, server)
	}
	return r, nil
}

func (r *relay) accept(ctx context.Context, listener net.Listener, server child.Port) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go r.pass(ctx, client, server)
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
