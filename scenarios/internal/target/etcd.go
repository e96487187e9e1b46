package target

import (
	"context"
	"net"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Etcd is the store behind the API server, which may also be kine.
type Etcd interface {
	// ClientConfig reaches the store as the API server does, through its proxy if it has one.
	ClientConfig() clientv3.Config
	// Disposable allows writes and compaction.
	Disposable() bool
}

// PrefixedEtcd is an Etcd whose API server may keep its keys elsewhere than under /registry.
type PrefixedEtcd interface {
	Etcd
	// Prefix is the API server's --etcd-prefix, or empty for that.
	Prefix() string
}

// RootedEtcd is an Etcd whose API server's user may lack the permission to compact.
type RootedEtcd interface {
	Etcd
	// RootConfig reaches the store as a user who has every permission.
	RootConfig() clientv3.Config
}

// Dialer opens connections, as a net.Dialer does. A name that does not exist gives a net.DNSError with IsNotFound.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}
