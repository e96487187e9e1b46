// Package storage tests etcd or kine itself, on the path that the API server takes to it.
package storage

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		requestProgress(),
		progressNotify(),
		futureRevision(),
		staleRead(),
		members(),
		// Compaction expires old resourceVersions, so these come after all that could need them.
		deleteAtCompaction(),
		slowWatcher(),
		progressOrder(),
	}
}

func requestProgress() suite.Scenario {
	return suite.Scenario{
		ID:      "storage/request-progress",
		Promise: "etcd answers repeated progress requests on a new, quiet watch from the current revision.",
		Needs:   []suite.Capability{suite.Etcd},
		Scope:   suite.Store,
		Run: func(t *suite.T) {
			for _, endpoint := range etcdEndpoints(t) {
				client, clock := dialEtcd(t, endpoint)
				seen := trial.Exchange{Request: "etcd watch with progress requests, at " + endpoint, Sent: time.Now()}
				answered, err := etcdcheck.AskProgress(t.Context(), client, clock, etcdcheck.QuietKey(t.Target.Etcd))
				t.Must(err, "asking etcd for progress")
				if answered != etcdcheck.Streams {
					t.Failf(seen, violation.ProgressUnanswered,
						"%d of %d new watches got no answer to any progress request", etcdcheck.Streams-answered, etcdcheck.Streams)
				}
			}
		},
	}
}

// notifyLimit is over twice kubeadm's interval of 5 s.
const notifyLimit = 12 * time.Second

func progressNotify() suite.Scenario {
	return suite.Scenario{
		ID:      "storage/progress-notify",
		Promise: "etcd sends periodic progress to a quiet watch. The result gives the interval.",
		Needs:   []suite.Capability{suite.Etcd},
		Cost:    suite.Waits,
		Scope:   suite.Store,
		Run: func(t *suite.T) {
			var probes []func()
			for _, endpoint := range etcdEndpoints(t) {
				client, _ := dialEtcd(t, endpoint)
				probes = append(probes, func() {
					seen := trial.Exchange{Request: "etcd watch with progress notifications, at " + endpoint, Sent: time.Now()}
					responses := client.Watch(t.Context(), etcdcheck.QuietKey(t.Target.Etcd), clientv3.WithProgressNotify())
					if !awaitEtcd(t, responses, notifyLimit, (*clientv3.WatchResponse).IsProgressNotify) {
						t.Failf(seen, violation.NoProgressNotify, "no progress notification came in %s", notifyLimit)
					}
					// etcd starts the interval with the stream, and adds up to a tenth to it.
					t.Notef("the progress interval is about %s", trial.Round(time.Since(seen.Sent)))
				})
			}
			t.Concurrently(probes...)
		},
	}
}

func deleteAtCompaction() suite.Scenario {
	return suite.Scenario{
		ID:      "storage/delete-at-compaction",
		Promise: "A delete at the compaction revision reaches a watch, or the watch is told that it was compacted.",
		Needs:   []suite.Capability{suite.Etcd, suite.Compaction, suite.Disposable},
		Scope:   suite.Store,
		Run: func(t *suite.T) {
			client, _ := dialEtcd(t, etcdEndpoints(t)...)
			ctx, cancel := context.WithTimeout(t.Context(), 3*etcdcheck.RequestTimeout)
			defer cancel()
			key := etcdcheck.Key(t.Target.Etcd, "delete-at-compaction")
			_, err := client.Put(ctx, key, "first")
			t.Must(err, "writing to etcd")
			deleted, err := client.Delete(ctx, key)
			t.Must(err, "deleting from etcd")
			_, err = client.Put(ctx, key, "second")
			t.Must(err, "writing to etcd")
			revision := deleted.Header.Revision
			t.Must(etcdcheck.Compact(ctx, t.Target.Etcd, revision), "compacting etcd")
			t.Logf(report.MomentWrite, "put, delete at %d, put again, compact at %d", revision, revision)

			seen := trial.Exchange{Request: fmt.Sprintf("etcd watch of %s from revision %d", key, revision), Sent: time.Now()}
			var first clientv3.WatchResponse
			answered := awaitEtcd(t, client.Watch(t.Context(), key, clientv3.WithRev(revision)), trial.WaitTimeout,
				func(r *clientv3.WatchResponse) bool { first = *r; return r.CompactRevision != 0 || len(r.Events) > 0 })
			switch {
			case !answered:
				t.Failf(seen, violation.Stalled, "nothing came in %s", trial.WaitTimeout)
			case first.CompactRevision != 0:
				t.Notef("the watch was told that it was compacted")
			case first.Events[0].Type != clientv3.EventTypeDelete:
				t.Logf(report.MomentEvent, "PUT at %d", first.Events[0].Kv.ModRevision)
				t.Failf(seen, violation.LostEvent, "the DELETE at %d never came, though the PUT after it did", revision)
			}
		},
	}
}

func etcdEndpoints(t *suite.T) []string { return t.Target.Etcd.ClientConfig().Endpoints }

// dialEtcd also sends the scenario's pings to etcd, by the clock that it returns.
func dialEtcd(t *suite.T, endpoints ...string) (*clientv3.Client, *clock.Clock) {
	client, err := etcdcheck.Dial(t.Target.Etcd.ClientConfig(), endpoints...)
	t.Must(err, "reaching etcd")
	t.Cleanup(func(context.Context) error {
		_ = client.Close() // it reports its own cancellation
		return nil
	})
	clock := etcdcheck.Clock(client, etcdcheck.QuietKey(t.Target.Etcd))
	if err = clock.Ping(t.Context()); etcdcheck.IsDenied(err) {
		t.Skipf("etcd's user may not read %s: name the API server's prefix with --etcd-prefix", etcdcheck.QuietKey(t.Target.Etcd))
	}
	t.Must(err, fmt.Sprint("reading from etcd at ", endpoints))
	t.InEtcd = true
	t.UseClock(clock)
	return client, clock
}

// awaitEtcd waits for a response that is wanted. A watch that ends before one is an error.
func awaitEtcd(t *suite.T, responses clientv3.WatchChan, limit time.Duration, wanted func(*clientv3.WatchResponse) bool) bool {
	return t.Wait(limit, func() bool {
		select {
		case response, open := <-responses:
			if !open {
				t.Errorf("etcd ended the watch")
			}
			if wanted(&response) {
				return true
			}
			t.Must(response.Err(), "watching etcd")
		default:
		}
		return false
	})
}
