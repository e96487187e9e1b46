package storage

import (
	"fmt"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// stream is one gRPC stream of watches. Unlike etcd's client, it reads only when it is told to.
type stream struct {
	pb.Watch_WatchClient
	t *suite.T

	mu        sync.Mutex
	responses []*pb.WatchResponse
	err       error
}

func openStream(t *suite.T, client *clientv3.Client) *stream {
	opened, err := pb.NewWatchClient(client.ActiveConnection()).Watch(t.Context())
	t.Must(err, "opening a stream of watches")
	return &stream{Watch_WatchClient: opened, t: t}
}

func (s *stream) watch(request *pb.WatchCreateRequest) {
	s.t.Must(s.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: request}}), "opening a watch")
}

func (s *stream) requestProgress() {
	s.t.Must(s.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}}), "requesting progress")
}

// read records all that comes from now on.
func (s *stream) read() {
	go func() {
		for err := error(nil); err == nil; {
			var response *pb.WatchResponse
			if response, err = s.Recv(); err == nil && response.Canceled && response.CompactRevision == 0 {
				err = fmt.Errorf("the watch was cancelled: %s", response.CancelReason)
			}
			s.mu.Lock()
			if s.err = err; err == nil {
				s.responses = append(s.responses, response)
			}
			s.mu.Unlock()
		}
	}()
}

// first gives the first response that matches, or nil. A stream that has ended before one ends the scenario.
func (s *stream) first(matches func(*pb.WatchResponse) bool) *pb.WatchResponse {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, response := range s.responses {
		if matches(response) {
			return response
		}
	}
	s.t.Must(s.err, "watching etcd")
	return nil
}
