package scenarios

import (
	"context"
	"fmt"
	"time"

	"github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/store"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func requestProgress() Scenario {
	return Scenario{
		ID:       "storage/request-progress",
		Promise:  "etcd answers repeated progress requests on a new, quiet watch from the current revision.",
		ReadOnly: true,
		needs:    []need{needEtcd()},
		inStore:  true,
		run: func(s *stage) {
			for _, endpoint := range s.etcdEndpoints() {
				client, clock := s.dialEtcd(endpoint)
				seen := trial.Exchange{Request: "etcd watch with progress requests, at " + endpoint, Sent: time.Now()}
				answered, err := store.AskProgress(s.Context(), client, clock, quietKey(s.target.Etcd))
				s.Must(err, "asking etcd for progress")
				s.Demand(seen, violation.ProgressUnanswered).Expect(answered).To(gomega.Equal(store.Streams),
					"%d of %d new watches got no answer to any progress request", store.Streams-answered, store.Streams)
			}
		},
	}
}

// notifyLimit is over twice kubeadm's interval of 5 s.
const notifyLimit = 12 * time.Second

func progressNotify() Scenario {
	return Scenario{
		ID:       "storage/progress-notify",
		Promise:  "etcd sends periodic progress to a quiet watch.",
		waits:    true,
		ReadOnly: true,
		needs:    []need{needEtcd()},
		inStore:  true,
		run: func(s *stage) {
			var probes []func()
			for _, endpoint := range s.etcdEndpoints() {
				client, _ := s.dialEtcd(endpoint)
				probes = append(probes, func() {
					seen := trial.Exchange{Request: "etcd watch with progress notifications, at " + endpoint, Sent: time.Now()}
					responses := client.Watch(s.Context(), quietKey(s.target.Etcd), clientv3.WithProgressNotify())
					if !s.awaitEtcd(responses, notifyLimit, (*clientv3.WatchResponse).IsProgressNotify) {
						s.Failf(seen, violation.NoProgressNotify, "no progress notification came in %s", notifyLimit)
					}
					// etcd starts the interval with the stream, and adds up to a tenth to it.
					s.Notef("the progress interval is about %s", trial.Round(time.Since(seen.Sent)))
				})
			}
			s.Together(probes...)
		},
	}
}

func deleteAtCompaction() Scenario {
	return Scenario{
		ID:         "storage/delete-at-compaction",
		Promise:    "A delete at the compaction revision reaches a watch, or the watch is told that it was compacted.",
		Disruptive: true,
		needs:      []need{needEtcd(), needNoKine("does not compact its latest revisions"), needDisposableEtcd()},
		inStore:    true,
		run: func(s *stage) {
			client, _ := s.dialEtcd(s.etcdEndpoints()...)
			ctx, cancel := context.WithTimeout(s.Context(), 3*store.RequestTimeout)
			defer cancel()
			key := etcdKey(s.target.Etcd, "delete-at-compaction")
			_, err := client.Put(ctx, key, "first")
			s.Must(err, "writing to etcd")
			deleted, err := client.Delete(ctx, key)
			s.Must(err, "deleting from etcd")
			_, err = client.Put(ctx, key, "second")
			s.Must(err, "writing to etcd")
			revision := deleted.Header.Revision
			s.Must(compact(ctx, s.target.Etcd, revision), "compacting etcd")
			s.Momentf(report.MomentWrite, "put, delete at %d, put again, compact at %d", revision, revision)

			seen := trial.Exchange{Request: fmt.Sprintf("etcd watch of %s from revision %d", key, revision), Sent: time.Now()}
			var first clientv3.WatchResponse
			answered := s.awaitEtcd(client.Watch(s.Context(), key, clientv3.WithRev(revision)), trial.Patience,
				func(r *clientv3.WatchResponse) bool { first = *r; return r.CompactRevision != 0 || len(r.Events) > 0 })
			switch {
			case !answered:
				s.Failf(seen, violation.Stalled, "nothing came in %s", trial.Patience)
			case first.CompactRevision != 0:
				s.Notef("the watch was told that it was compacted")
			case first.Events[0].Type != clientv3.EventTypeDelete:
				s.Momentf(report.MomentEvent, "PUT at %d", first.Events[0].Kv.ModRevision)
				s.Failf(seen, violation.LostEvent, "the DELETE at %d never came, though the PUT after it did", revision)
			}
		},
	}
}

func (s *stage) etcdEndpoints() []string { return s.target.Etcd.ClientConfig().Endpoints }

// dialEtcd also sends the scenario's control requests to etcd, by the clock that it returns.
func (s *stage) dialEtcd(endpoints ...string) (*clientv3.Client, *control.Clock) {
	client, err := store.Dial(s.target.Etcd.ClientConfig(), endpoints...)
	s.Must(err, "reaching etcd")
	s.Cleanup(func(context.Context) error {
		_ = client.Close() // it reports its own cancellation
		return nil
	})
	clock := store.Clock(client, quietKey(s.target.Etcd))
	if err = clock.Ping(s.Context()); store.IsDenied(err) {
		s.Skipf("etcd's user may not read %s: name the API server's prefix with --etcd-prefix", quietKey(s.target.Etcd))
	}
	s.Must(err, fmt.Sprint("reading from etcd at ", endpoints))
	s.inEtcd = true
	s.UseClock(clock)
	return client, clock
}

// awaitEtcd waits for a response that is wanted. A watch that ends before one is an error.
func (s *stage) awaitEtcd(responses clientv3.WatchChan, limit time.Duration, wanted func(*clientv3.WatchResponse) bool) bool {
	return s.Wait(limit, func() bool {
		select {
		case response, open := <-responses:
			if !open {
				s.Errorf("etcd ended the watch")
			}
			if wanted(&response) {
				return true
			}
			s.Must(response.Err(), "watching etcd")
		default:
		}
		return false
	})
}
