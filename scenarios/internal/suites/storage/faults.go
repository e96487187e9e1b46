package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func futureRevision() suite.Scenario {
	// No cluster writes that much while the scenario runs.
	const ahead = 1_000_000
	return suite.Scenario{
		ID:      "storage/future-revision",
		Promise: "A watch from a revision that the member has yet to reach is told of no progress before that revision.",
		Needs:   []suite.Capability{suite.Etcd, suite.Members},
		Cost:    suite.Waits,
		Scope:   suite.Store,
		Run: func(t *suite.T) {
			key := etcdcheck.QuietKey(t.Target.Etcd)
			for _, endpoint := range etcdEndpoints(t) {
				client, _ := dialEtcd(t, endpoint)
				now, err := client.Get(t.Context(), key)
				t.Must(err, "reading etcd's revision")
				start := now.Header.Revision + ahead
				seen := trial.Exchange{Request: fmt.Sprintf("etcd watch from revision %d with progress requests, at %s", start, endpoint), Sent: time.Now()}
				future, present := openStream(t, client), openStream(t, client)
				future.watch(&pb.WatchCreateRequest{Key: []byte(key), StartRevision: start, ProgressNotify: true})
				present.watch(&pb.WatchCreateRequest{Key: []byte(key), ProgressNotify: true})
				future.read()
				present.read()

				// Silence counts only once an ordinary watch has been told of progress, and then some more.
				var asked time.Time
				toldOf := func(streams ...*stream) func() bool {
					return func() bool {
						if time.Since(asked) > etcdcheck.AskEvery {
							asked = time.Now()
							future.requestProgress()
							present.requestProgress()
						}
						return slices.ContainsFunc(streams, func(s *stream) bool { return s.first(etcdcheck.IsProgress) != nil })
					}
				}
				if !t.Wait(notifyLimit, toldOf(future, present)) {
					t.Skipf("the store reported no progress to an ordinary watch either")
				}
				if t.Wait(time.Second, toldOf(future)); future.first(etcdcheck.IsProgress) != nil {
					t.Failf(seen, violation.OutOfOrder, "the watch was told of progress to revision %d, so a client would resume from there and get old events",
						future.first(etcdcheck.IsProgress).Header.Revision)
				}
			}
		},
	}
}

func slowWatcher() suite.Scenario {
	const (
		// Their responses are far more than the stream's window and the 128 that etcd queues for a stream.
		noisyWatches, noisyWrites, noiseSize = 20, 12, 8 << 10
		// catchUp is in rounds of the loop in which etcd serves watches that are behind, one each 100 ms.
		catchUp = 4
	)
	return suite.Scenario{
		ID:      "storage/slow-watcher",
		Promise: "A watch from a compacted revision is told so, even if its stream is full at that moment.",
		Needs:   []suite.Capability{suite.Etcd, suite.Compaction, suite.Disposable},
		Scope:   suite.Store,
		Run: func(t *suite.T) {
			writer, _ := dialEtcd(t, etcdEndpoints(t)[0])
			put := func(key, value string) int64 {
				response, err := writer.Put(t.Context(), key, value)
				t.Must(err, "writing to etcd")
				return response.Header.Revision
			}
			noisy, victim := etcdcheck.Key(t.Target.Etcd, "noisy"), etcdcheck.Key(t.Target.Etcd, "victim")
			reader, err := etcdcheck.DialWithSmallWindow(t.Target.Etcd.ClientConfig(), etcdEndpoints(t)[0])
			t.Must(err, "reaching etcd")
			t.Cleanup(func(context.Context) error { _ = reader.Close(); return nil }) // it reports its own cancellation

			slow := openStream(t, reader)
			for range noisyWatches {
				slow.watch(&pb.WatchCreateRequest{Key: []byte(noisy)})
				_, err := slow.Next()
				t.Must(err, "opening a watch")
			}
			missed, newest := put(victim, "missed"), int64(0)
			for range noisyWrites {
				newest = put(noisy, strings.Repeat("x", noiseSize))
			}
			t.Must(etcdcheck.Compact(t.Context(), t.Target.Etcd, newest), "compacting etcd")
			t.Logf(report.MomentWrite, "a put at %d, %d more that fill the stream, and a compaction at %d", missed, noisyWrites, newest)

			seen := trial.Exchange{Request: fmt.Sprintf("etcd watch of %s from revision %d, on a stream that is not being read", victim, missed), Sent: time.Now()}
			slow.watch(&pb.WatchCreateRequest{Key: []byte(victim), StartRevision: missed})
			// A starved etcd takes longer, so each round is seen to end on another stream.
			for range catchUp {
				control := openStream(t, reader)
				control.watch(&pb.WatchCreateRequest{Key: []byte(victim), StartRevision: missed})
				control.read()
				if !t.Wait(trial.WaitTimeout, func() bool { return control.first(isCompacted) != nil }) {
					t.Failf(seen, violation.SilentExpiry, "in %s, even a stream that is read had no word of the compaction", trial.WaitTimeout)
				}
			}
			slow.read()
			later := put(victim, "later")
			ofVictim := func(r *pb.WatchResponse) bool {
				return isCompacted(r) || len(r.Events) > 0 && string(r.Events[0].Kv.Key) == victim
			}
			switch answered := t.Wait(trial.WaitTimeout, func() bool { return slow.first(ofVictim) != nil }); {
			case !answered:
				t.Failf(seen, violation.Stalled, "nothing came in %s", trial.WaitTimeout)
			case slow.first(ofVictim).CompactRevision == 0 && slow.first(ofVictim).Events[0].Kv.ModRevision != missed:
				t.Failf(seen, violation.SilentExpiry, "the PUT at %d came, but neither the one at %d nor word of the compaction", later, missed)
			}
		},
	}
}

func isCompacted(r *pb.WatchResponse) bool { return r.CompactRevision != 0 }

func staleRead() suite.Scenario {
	return suite.Scenario{
		ID:      "storage/stale-read",
		Promise: "A leader that was paused while another was elected answers no linearizable read with an old value.",
		Needs:   []suite.Capability{suite.Etcd, suite.Members},
		Cost:    suite.Waits,
		Scope:   suite.Store,
		Run: func(t *suite.T) {
			if t.Target.Testbeds == nil {
				judgeByVersion(t)
			}
			bed := testbed.Start(t, 0)
			t.InEtcd = true
			key := etcdcheck.Key(t.Target.Etcd, "stale-read")
			put := func(member int, value string) {
				ctx, cancel := context.WithTimeout(t.Context(), etcdcheck.RequestTimeout)
				defer cancel()
				stored, err := bed.Clients[member].Put(ctx, key, value)
				if err != nil {
					t.Retryf("writing to %s: %v", bed.Members[member].Name, err)
				}
				t.Logf(report.MomentWrite, "put %q at %s, stored at %d", value, bed.Members[member].Name, stored.Header.Revision)
			}
			seen := trial.Exchange{Request: "etcd linearizable get of " + key + ", at " + bed.Members[testbed.OldLeader].Name}
			var found *clientv3.GetResponse
			var err error
			bed.ReadAtDeposedLeader(testbed.DeposedRead{
				Prepare: func() { put(testbed.OldLeader, "old") },
				Write:   func(leader int) { put(leader, "new") },
				Read: func() {
					seen.Sent = time.Now()
					found, err = bed.Clients[testbed.OldLeader].Get(t.Context(), key)
				},
				Judge: func() {
					if err != nil {
						t.Notef("the read was refused, as it may be: %v", err)
					} else if len(found.Kvs) == 0 || string(found.Kvs[0].Value) != "new" {
						t.Failf(seen, violation.NotLinearizable, "the read found the state at revision %d, though a later write had been acknowledged", found.Header.Revision)
					}
				},
			})
		},
	}
}

// judgeByVersion is for a store that may not be paused. It gives no verdict.
func judgeByVersion(t *suite.T) {
	oldest, err := etcdcheck.Oldest(t.Context(), t.Target.Etcd.ClientConfig())
	t.Must(err, "reading etcd's version")
	if etcdbugs.StaleRead().Affects(oldest.Version) {
		t.Skipf("it pauses etcd's leader, so it was not run; by its version, etcd %s is exposed to stale reads: upgrade to %s", oldest.Version, etcdbugs.Advice(oldest.Version))
	}
	t.Inapplicablef("it pauses etcd's leader, so it was not run; by its version, etcd %s has the fix", oldest.Version)
}
