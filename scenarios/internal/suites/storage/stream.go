package storage

import (
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
)

// stream keeps the responses of a stream of watches, and ends the scenario if it breaks.
type stream struct {
	etcdcheck.WatchStream
	t *suite.T

	mu        sync.Mutex
	responses []*pb.WatchResponse
	err       error
}

func openStream(t *suite.T, client *clientv3.Client) *stream {
	opened, err := etcdcheck.OpenWatchStream(t.Context(), client)
	t.Must(err, "opening a stream of watches")
	return &stream{WatchStream: opened, t: t}
}

func (s *stream) watch(request *pb.WatchCreateRequest) { s.t.Must(s.Watch(request), "opening a watch") }

func (s *stream) requestProgress() { s.t.Must(s.RequestProgress(), "requesting progress") }

// read records all that comes from now on.
func (s *stream) read() {
	go func() {
		for err := error(nil); err == nil; {
			var response *pb.WatchResponse
			response, err = s.Next()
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
