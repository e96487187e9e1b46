package robustness

import (
	"context"
	"math/rand/v2"
	"path"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
)

// storeWatch records the store's own history at each member, past the API servers and every relay.
type storeWatch struct {
	mu sync.Mutex
	// prefix is that of the keys, and first the revision at which the record begins.
	prefix  string
	first   history.RV
	streams []history.Stream
	// reached is the last revision of which each member has told.
	reached map[string]history.RV
}

// follow watches a member until the context ends. After a compaction it goes on from there, in a new stream.
func (s *storeWatch) follow(ctx context.Context, member string, client *clientv3.Client) {
	for from := s.first; clock.Sleep(ctx, requestPause) == nil; {
		index := s.begin(member, from)
		for response := range client.Watch(ctx, s.prefix, clientv3.WithPrefix(), clientv3.WithRev(int64(from)+1), clientv3.WithProgressNotify()) {
			s.record(index, response)
			if n := len(response.Events); n > 0 {
				from = history.RV(response.Events[n-1].Kv.ModRevision)
				s.reach(member, from)
			}
			from = max(from, history.RV(response.CompactRevision))
		}
	}
}

const (
	// slowWatches share one stream, as the watches of one client do. Their events soon fill it.
	slowWatches, slowWindow = 150, 64 << 10
	// lateWatches are opened one by one, while the stream is not read.
	lateWatches = 10
	// furthestBack is how many revisions old the state of such a client may be.
	furthestBack = 2000
)

// slowConsumer is a client of a member that keeps opening watches, each from some time ago, and reads none of them until it is healed.
func (s *storeWatch) slowConsumer(member target.Member, lasts time.Duration, random *rand.Rand) testbed.Fault {
	fault := testbed.Fault{Name: "a client of " + member.Name + " stops reading its watches"}
	var client *clientv3.Client
	var stream pb.Watch_WatchClient
	var indexes []int
	// open gives the watch its place among the indexes as its ID, from 1.
	open := func(back history.RV) error {
		_, newest := s.progress()
		from := max(s.first, newest-min(back, newest))
		indexes = append(indexes, s.begin(member.Name, from))
		create := &pb.WatchCreateRequest{
			Key: []byte(s.prefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(s.prefix)), StartRevision: int64(from) + 1, WatchId: int64(len(indexes)),
		}
		return stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}})
	}
	fault.Inject = func(ctx context.Context) (err error) {
		config := member.Etcd.ClientConfig()
		config.DialOptions = append(config.DialOptions, grpc.WithInitialWindowSize(slowWindow))
		if client, err = etcdcheck.Dial(config); err != nil {
			return err
		}
		stream, err = pb.NewWatchClient(client.ActiveConnection()).Watch(client.Ctx())
		for n := 0; n < slowWatches+lateWatches && err == nil; n++ {
			back := history.RV(0)
			if n >= slowWatches {
				back = history.RV(random.IntN(furthestBack))
				_ = clock.Sleep(ctx, lasts/lateWatches) // the next request fails as well
			}
			err = open(back)
		}
		if err != nil {
			_ = client.Close() // it reports its own cancellation
		}
		return err
	}
	fault.Heal = func(context.Context) error {
		defer time.AfterFunc(calm, func() { _ = client.Close() }).Reset(0)
		for {
			response, err := stream.Recv()
			if err != nil {
				return nil // the stream is read until it is closed, or its member goes down
			}
			if id := response.WatchId; 0 < id && int(id) <= len(indexes) {
				s.record(indexes[id-1], clientv3.WatchResponse{Events: asEvents(response.Events)})
			}
		}
	}
	return fault
}

func asEvents(raw []*mvccpb.Event) (events []*clientv3.Event) {
	for _, e := range raw {
		events = append(events, (*clientv3.Event)(e))
	}
	return events
}

// begin starts the record of a watch.
func (s *storeWatch) begin(member string, from history.RV) (index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams = append(s.streams, history.Stream{Of: member, From: from})
	return len(s.streams) - 1
}

func (s *storeWatch) reach(member string, revision history.RV) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reached[member] = max(s.reached[member], revision)
}

func (s *storeWatch) record(index int, response clientv3.WatchResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stream := &s.streams[index]
	add := func(kind history.EventType, name string, revision int64) {
		object := history.Object{Key: history.Key{Name: name}, RV: history.RV(revision)}
		stream.Events = append(stream.Events, history.Event{Type: kind, Object: object, At: time.Now()})
	}
	if response.IsProgressNotify() {
		add(history.Bookmark, "", response.Header.Revision)
	}
	for _, e := range response.Events {
		kind := history.Modified
		if e.IsCreate() {
			kind = history.Added
		} else if e.Type == clientv3.EventTypeDelete {
			kind = history.Deleted
		}
		add(kind, path.Base(string(e.Kv.Key)), e.Kv.ModRevision)
	}
}

// progress gives the revisions that the slowest and the fastest member have reached.
func (s *storeWatch) progress() (slowest, fastest history.RV) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slowest = ^history.RV(0)
	for _, reached := range s.reached {
		slowest, fastest = min(slowest, reached), max(fastest, reached)
	}
	return slowest, fastest
}

func (s *storeWatch) recorded() []history.Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.streams)
}
