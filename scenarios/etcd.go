package scenarios

import (
	"cmp"
	"context"
	"path"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/store"
)

// PrefixedEtcd is an Etcd whose API server may keep its keys elsewhere than under /registry.
type PrefixedEtcd interface {
	Etcd
	// Prefix is the API server's --etcd-prefix, or empty for that.
	Prefix() string
}

// RootedEtcd is an Etcd whose API server's user may lack the right to compact.
type RootedEtcd interface {
	Etcd
	// RootConfig reaches the store as a user who has every right.
	RootConfig() clientv3.Config
}

// etcdKey lies within the API server's prefix, as its user may touch nothing else, and among no type's keys.
func etcdKey(etcd Etcd, name string) string {
	prefix := "/registry"
	if prefixed, ok := etcd.(PrefixedEtcd); ok {
		prefix = cmp.Or(prefixed.Prefix(), prefix)
	}
	return path.Join("/", prefix, "watchmatrix", name)
}

// quietKey is written by nothing.
func quietKey(etcd Etcd) string { return etcdKey(etcd, "quiet") }

func compact(ctx context.Context, etcd Etcd, revision int64) error {
	config := etcd.ClientConfig()
	if rooted, ok := etcd.(RootedEtcd); ok {
		config = rooted.RootConfig()
	}
	client, err := store.Dial(config)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Compact(ctx, revision, clientv3.WithCompactPhysical())
	return err
}

func identify(ctx context.Context, etcd Etcd) store.Sort {
	if etcd == nil {
		return ""
	}
	client, err := store.Dial(etcd.ClientConfig())
	if err != nil {
		return ""
	}
	defer client.Close()
	return store.Identify(ctx, client)
}
