package scenarios

import (
	"context"
	"net"
)

// Dialer opens connections, as a net.Dialer does. A name that does not exist gives a net.DNSError with IsNotFound.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}
