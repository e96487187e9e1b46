package etcdcheck

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// Kind is what answers at the API server's endpoints. It is empty if that is not known.
type Kind string

// The kinds that a member list tells apart.
const (
	Etcd  Kind = "etcd"
	Proxy Kind = "proxy"
	Kine  Kind = "kine"
)

// kindOf goes by who is listed: neither kine nor a proxy has a member ID, and kine gives its name.
func kindOf(members []*pb.Member) Kind {
	switch {
	case len(members) > 0 && members[0].ID != 0:
		return Etcd
	case len(members) == 1 && members[0].Name == "kine":
		return Kine
	}
	return Proxy
}

// Identify asks for the member list. The store may be nil.
func Identify(ctx context.Context, etcd target.Etcd) Kind {
	if etcd == nil {
		return ""
	}
	client, err := Dial(etcd.ClientConfig())
	if err != nil {
		return ""
	}
	defer client.Close()
	return identify(ctx, client)
}

func identify(ctx context.Context, client *clientv3.Client) Kind {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	list, err := client.MemberList(ctx)
	switch {
	case IsDenied(err):
		return Etcd // kine has no users, and a proxy answers for itself.
	case err != nil:
		return ""
	}
	return kindOf(list.Members)
}
