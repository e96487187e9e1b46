package child

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
)

// Loopback is the only address on which servers listen.
const Loopback = "127.0.0.1"

const (
	// The range lies below the ports that Linux and macOS give to outgoing connections,
	// so a server that restarts finds its port still free.
	firstPort, lastPort = 20000, 32000
	portDraws           = 1000
	startAttempts       = 5
)

// ErrPortTaken says that another program took a port between its choice and its use.
var ErrPortTaken = errors.New("a port was taken")

// Port is a TCP port on Loopback.
type Port int

// Address is the port as "host:port".
func (p Port) Address() string { return net.JoinHostPort(Loopback, p.String()) }

// URL is the port as an HTTPS URL.
func (p Port) URL() string { return "https://" + p.Address() }

func (p Port) String() string { return strconv.Itoa(int(p)) }

// WithPorts calls start with free ports. If Await then finds that another program took one
// before the server could bind it, start is called again with others.
func WithPorts(ctx context.Context, count int, start func([]Port) error) error {
	for attempt := 1; ; attempt++ {
		ports, err := freePorts(ctx, count)
		if err != nil {
			return err
		}
		if err := start(ports); !errors.Is(err, ErrPortTaken) || attempt == startAttempts {
			return err
		}
	}
}

func freePorts(ctx context.Context, count int) ([]Port, error) {
	var ports []Port
	var refusal error
	for range portDraws {
		port := Port(firstPort + rand.IntN(lastPort-firstPort))
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", port.Address())
		if err != nil {
			refusal = err
			continue
		}
		listener.Close()
		if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
		if len(ports) == count {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("finding a free port from %d to %d: %w", firstPort, lastPort, refusal)
}

// Listens is a readiness check that wants a connection.
func (p Port) Listens(ctx context.Context) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", p.Address())
	if err != nil {
		return err
	}
	return connection.Close()
}
