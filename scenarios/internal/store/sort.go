package store

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Sort is what answers at the API server's endpoints. It is empty if that is not known.
type Sort string

// The sorts that a member list tells apart.
const (
	Etcd  Sort = "etcd"
	Proxy Sort = "proxy"
	Kine  Sort = "kine"
)

// SortOf goes by who is listed: neither kine nor a proxy has a member ID, and kine gives its name.
func SortOf(members []*pb.Member) Sort {
	switch {
	case len(members) > 0 && members[0].ID != 0:
		return Etcd
	case len(members) == 1 && members[0].Name == "kine":
		return Kine
	}
	return Proxy
}

// Identify asks for the member list.
func Identify(ctx context.Context, client *clientv3.Client) Sort {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	list, err := client.MemberList(ctx)
	switch {
	case IsDenied(err):
		return Etcd // kine has no users, and a proxy answers for itself.
	case err != nil:
		return ""
	}
	return SortOf(list.Members)
}
