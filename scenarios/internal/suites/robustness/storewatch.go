package robustness

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
)

// storeWatch records watches at the store's members, past the API servers and every relay.
type storeWatch struct {
	// prefix is that of the keys, and first the revision at which the record begins.
	prefix string
	first  history.RV

	mu      sync.Mutex
	streams []history.Stream
	// reached is the last revision of which each member has told its follower.
	reached map[string]history.RV
}

func newStoreWatch(bed *testbed.Testbed, prefix string, first history.RV) *storeWatch {
	s := &storeWatch{prefix: prefix, first: first, reached: map[string]history.RV{}}
	for _, member := range bed.Members {
		s.reached[member.Name] = first
	}
	return s
}

// follow records a member's whole history, until the context ends. After a compaction it goes on from there, in a new stream.
func (s *storeWatch) follow(ctx context.Context, member string, client *clientv3.Client) {
	for from := s.first; clock.Sleep(ctx, requestPause) == nil; {
		index := s.begin(member, from)
		for response := range client.Watch(ctx, s.prefix, clientv3.WithPrefix(), clientv3.WithRev(int64(from)+1), clientv3.WithProgressNotify()) {
			if response.IsProgressNotify() {
				s.recordProgress(index, response.Header.Revision)
			}
			for _, e := range response.Events {
				s.recordEvent(index, (*mvccpb.Event)(e))
				from = history.RV(e.Kv.ModRevision)
				s.reach(member, from)
			}
			from = max(from, history.RV(response.CompactRevision))
		}
	}
}

// begin starts the record of a watch.
func (s *storeWatch) begin(member string, from history.RV) (index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams = append(s.streams, history.Stream{Of: member, From: from})
	return len(s.streams) - 1
}

func (s *storeWatch) recordProgress(index int, revision int64) {
	s.record(index, history.Bookmark, "", revision)
}

func (s *storeWatch) recordEvent(index int, e *mvccpb.Event) {
	kind := history.Modified
	if e.Type == mvccpb.DELETE {
		kind = history.Deleted
	} else if (*clientv3.Event)(e).IsCreate() {
		kind = history.Added
	}
	s.record(index, kind, path.Base(string(e.Kv.Key)), e.Kv.ModRevision)
}

func (s *storeWatch) record(index int, kind history.EventType, name string, revision int64) {
	object := history.Object{Key: history.Key{Name: name}, RV: history.RV(revision)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[index].Events = append(s.streams[index].Events, history.Event{Type: kind, Object: object, At: time.Now()})
}

func (s *storeWatch) reach(member string, revision history.RV) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reached[member] = max(s.reached[member], revision)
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
