package etcdcheck

import (
	"cmp"
	"context"
	"path"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// Key lies within the API server's prefix, as its user may touch nothing else, and among no type's keys.
func Key(etcd target.Etcd, name string) string { return Prefix(etcd, "watchmatrix", name) }

// Prefix is a path within the API server's prefix.
func Prefix(etcd target.Etcd, elements ...string) string {
	prefix := "/registry"
	if prefixed, ok := etcd.(target.PrefixedEtcd); ok {
		prefix = cmp.Or(prefixed.Prefix(), prefix)
	}
	return path.Join("/", prefix, path.Join(elements...))
}

// QuietKey is written by nothing.
func QuietKey(etcd target.Etcd) string { return Key(etcd, "quiet") }

// DialAsRoot connects as a user who may do everything, if the store has users.
func DialAsRoot(etcd target.Etcd) (*clientv3.Client, error) {
	if rooted, ok := etcd.(target.RootedEtcd); ok {
		return Dial(rooted.RootConfig())
	}
	return Dial(etcd.ClientConfig())
}

// Compact compacts the store.
func Compact(ctx context.Context, etcd target.Etcd, revision int64) error {
	client, err := DialAsRoot(etcd)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Compact(ctx, revision, clientv3.WithCompactPhysical())
	return err
}
