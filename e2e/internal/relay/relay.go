// Package relay passes TCP connections on to a server, byte for byte, and injects the faults of a network.
package relay

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

// Route is where a connection goes, and through which gates.
type Route struct {
	// Address is the server's "host:port".
	Address string
	// TLS, unless nil, secures the connection to the server.
	TLS                 *tls.Config
	Requests, Responses []*Gate
	// ResponsesTo has a further gate for the responses of a connection on which the client has sent a certain text.
	ResponsesTo map[string]*Gate
}

// Router routes a new connection. The user is the common name of the client's certificate, if the relay has asked for one.
type Router func(user string) Route

// To is the Router that leaves every connection alone.
func To(address string) Router { return func(string) Route { return Route{Address: address} } }

// Relay listens on one loopback port. It never alters, repeats or reorders a byte, and loses none of a connection that it does not end.
type Relay struct {
	listener net.Listener
	router   Router
	cancel   context.CancelFunc
	used     atomic.Bool
}

// Start serves until Close. Given a TLS configuration, the relay terminates TLS.
func Start(ctx context.Context, router Router, terminate *tls.Config) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", child.Port(0).Address())
	if err != nil {
		return nil, fmt.Errorf("opening a relay: %w", err)
	}
	if terminate != nil {
		listener = tls.NewListener(listener, terminate)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &Relay{listener: listener, router: router, cancel: cancel}
	go r.accept(ctx)
	return r, nil
}

// Port is where clients connect.
func (r *Relay) Port() child.Port { return child.Port(r.listener.Addr().(*net.TCPAddr).Port) }

// Used tells whether any client has connected.
func (r *Relay) Used() bool { return r.used.Load() }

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
		go r.forward(ctx, client)
	}
}

// forward ends both connections when either ends, which is all that their owners need to know of an error.
func (r *Relay) forward(ctx context.Context, client net.Conn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { client.Close() })
	route := r.router(userOf(ctx, client))
	for _, gate := range slices.Concat(route.Requests, route.Responses) {
		if gate.isCut() {
			return
		}
		go func() {
			if gate.awaitCut(ctx) {
				end()
			}
		}()
	}
	server, err := route.dial(ctx)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { server.Close() })

	var further atomic.Pointer[Gate]
	go func() {
		defer end()
		pipe(ctx, server, client, func(request []byte) []*Gate {
			for text, gate := range route.ResponsesTo {
				if bytes.Contains(request, []byte(text)) {
					further.Store(gate)
				}
			}
			return route.Requests
		})
	}()
	pipe(ctx, client, server, func([]byte) []*Gate {
		if gate := further.Load(); gate != nil {
			return append(slices.Clip(route.Responses), gate)
		}
		return route.Responses
	})
}

func userOf(ctx context.Context, client net.Conn) string {
	secured, ok := client.(*tls.Conn)
	if !ok || secured.HandshakeContext(ctx) != nil || len(secured.ConnectionState().PeerCertificates) == 0 {
		return ""
	}
	return secured.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func (r Route) dial(ctx context.Context) (net.Conn, error) {
	if r.TLS != nil {
		return (&tls.Dialer{Config: r.TLS}).DialContext(ctx, "tcp", r.Address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", r.Address)
}
