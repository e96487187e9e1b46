package proxy

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/util/cert"
)

const (
	loopback = "127.0.0.1"
	// These ports lie below those of outgoing connections, one of which could take a server's while it is down,
	// and below those of a cell's servers.
	firstPort, ports = 12000, 8000
	portDraws        = 100
)

// certificate is for loopback, and is followed in its chain by an authority of its own.
//
//nolint:gochecknoglobals // it never changes, and its keys take long to make
var certificate = sync.OnceValues(func() (tls.Certificate, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(chain, key)
})

// Server serves a handler over TLS, in HTTP/2 and HTTP/1.1, and does to connections what networks do.
type Server struct {
	address     string
	certificate tls.Certificate
	handler     http.Handler

	mu          sync.Mutex
	listener    net.Listener
	connections map[*connection]bool
}

// Listen starts a server on a free port of loopback.
func Listen(ctx context.Context, handler http.Handler) (s *Server, err error) {
	s = &Server{handler: handler, connections: map[*connection]bool{}}
	if s.certificate, err = certificate(); err != nil {
		return nil, fmt.Errorf("making the proxy's certificate: %w", err)
	}
	for range portDraws {
		s.address = fmt.Sprintf("%s:%d", loopback, firstPort+rand.IntN(ports))
		if err = s.Up(ctx); err == nil {
			return s, nil
		}
	}
	return nil, err
}

// URL is the server's address.
func (s *Server) URL() string { return "https://" + s.address }

// CA is what clients must trust, in PEM.
func (s *Server) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: s.certificate.Certificate[1]})
}

// Up opens the port again after Down.
func (s *Server) Up(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.address)
	if err != nil {
		return fmt.Errorf("opening the proxy's port: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener = listener
	server := &http.Server{
		Handler: s.handler, ConnContext: withConnection, ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{s.certificate}},
	}
	go func() { _ = server.ServeTLS(trackingListener{listener, s}, "", "") }() // it ends with the listener
	return nil
}

// Down resets every connection and refuses new ones, as when a server has died.
func (s *Server) Down() {
	s.mu.Lock()
	if s.listener != nil {
		_ = s.listener.Close()
	}
	open := s.connections
	s.listener, s.connections = nil, map[*connection]bool{}
	s.mu.Unlock()
	for c := range open {
		reset(c)
	}
}

// Silence has the open connections carry nothing more in either direction, and stay open. New ones work.
func (s *Server) Silence() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.connections {
		c.silent.Store(true)
	}
}

type trackingListener struct {
	net.Listener
	server *Server
}

func (l trackingListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	if l.server.listener != l.Listener {
		return nil, errors.Join(net.ErrClosed, accepted.Close())
	}
	c := &connection{Conn: accepted, server: l.server}
	l.server.connections[c] = true
	return c, nil
}

type connection struct {
	net.Conn
	server *Server
	silent atomic.Bool
}

func (c *connection) Read(data []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(data); err != nil || !c.silent.Load() {
			return n, err
		}
	}
}

func (c *connection) Write(data []byte) (int, error) {
	if c.silent.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// Close leaves a silent connection to Down, as its end would tell the client something.
func (c *connection) Close() error {
	if c.silent.Load() {
		return nil
	}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	delete(c.server.connections, c)
	return c.Conn.Close()
}

// reset ends a connection with TCP's RST, and with no close_notify in TLS.
func reset(c net.Conn) {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	if tracked, ok := c.(*connection); ok {
		c = tracked.Conn
	}
	if tcp, ok := c.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}
