package etcdcheck

import (
	"context"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// WatchStream is one gRPC stream of watches. Unlike etcd's client, it reads only when it is told to, resumes nothing,
// hides no response, and can request progress before a watch is created.
type WatchStream struct{ stream pb.Watch_WatchClient }

// OpenWatchStream opens one that ends with the context.
func OpenWatchStream(ctx context.Context, client *clientv3.Client) (WatchStream, error) {
	stream, err := pb.NewWatchClient(client.ActiveConnection()).Watch(ctx)
	return WatchStream{stream}, err
}

// Watch asks for a watch, and does not wait for the response.
func (s WatchStream) Watch(request *pb.WatchCreateRequest) error {
	return s.stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: request}})
}

// RequestProgress asks how far all the stream's watches have come.
func (s WatchStream) RequestProgress() error {
	return s.stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}})
}

// Next waits for a response. A watch that is cancelled for any reason but a compaction is an error.
func (s WatchStream) Next() (*pb.WatchResponse, error) {
	response, err := s.stream.Recv()
	if err == nil && response.Canceled && response.CompactRevision == 0 {
		return nil, fmt.Errorf("the watch was cancelled: %s", response.CancelReason)
	}
	return response, err
}

// IsProgress tells whether a response is periodic progress, or the answer to a request for it.
func IsProgress(r *pb.WatchResponse) bool {
	return !r.Created && !r.Canceled && len(r.Events) == 0 && r.CompactRevision == 0
}

// DialWithSmallWindow returns a client whose streams soon fill up while they are not read. gRPC would grow their window.
func DialWithSmallWindow(config clientv3.Config, endpoints ...string) (*clientv3.Client, error) {
	config.DialOptions = append(slices.Clip(config.DialOptions), grpc.WithInitialWindowSize(64<<10))
	return Dial(config, endpoints...)
}
