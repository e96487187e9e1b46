package process

import (
	"context"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// etcd takes a client certificate's common name as the user. Each of these has a role of the same name.
const etcdRootUser, etcdAPIServerUser = "root", "kube-apiserver"

// enableAuth limits the API server's user to its prefix, as where one etcd holds many control planes.
func (e *etcd) enableAuth(ctx context.Context) error {
	client, err := dialStore(e.keys.etcdRootTLS, e.endpoint().ports...)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, name := range []string{etcdRootUser, etcdAPIServerUser} {
		if err := addUser(ctx, client, name); err != nil {
			return fmt.Errorf("adding etcd's user %s: %w", name, err)
		}
	}
	prefix := strings.TrimSuffix(e.storePrefix(), "/") + "/"
	_, err = client.RoleGrantPermission(ctx, etcdAPIServerUser, prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite))
	if err == nil {
		_, err = client.AuthEnable(ctx)
	}
	if err != nil {
		return fmt.Errorf("turning etcd's authentication on: %w", err)
	}
	return nil
}

func addUser(ctx context.Context, client *clientv3.Client, name string) error {
	if _, err := client.UserAddWithOptions(ctx, name, "", &clientv3.UserAddOptions{NoPassword: true}); err != nil {
		return err
	}
	if _, err := client.RoleAdd(ctx, name); err != nil {
		return err
	}
	_, err := client.UserGrantRole(ctx, name, name)
	return err
}
