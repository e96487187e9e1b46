package etcdcheck

import (
	"cmp"
	"context"
	"path"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// Key lies within the API server's prefix, as its user may touch nothing else, and among no type's keys.
func Key(etcd target.Etcd, name string) string {
	prefix := "/registry"
	if prefixed, ok := etcd.(target.PrefixedEtcd); ok {
		prefix = cmp.Or(prefixed.Prefix(), prefix)
	}
	return path.Join("/", prefix, "watchmatrix", name)
}

// QuietKey is written by nothing.
func QuietKey(etcd target.Etcd) string { return Key(etcd, "quiet") }

// Compact compacts the store, as a user who may.
func Compact(ctx context.Context, etcd target.Etcd, revision int64) error {
	config := etcd.ClientConfig()
	if rooted, ok := etcd.(target.RootedEtcd); ok {
		config = rooted.RootConfig()
	}
	client, err := Dial(config)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Compact(ctx, revision, clientv3.WithCompactPhysical())
	return err
}
