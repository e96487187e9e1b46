package storage

import (
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func progressOrder() suite.Scenario {
	// kine 0.17.8 shows its race about once in 60 writes.
	const writers, writesEach, pause = 4, 500, 5 * time.Millisecond
	return suite.Scenario{
		ID:      "storage/progress-order",
		Promise: "Under writes, a watch is told of no progress to a revision before its last event.",
		Needs:   []suite.Capability{suite.Etcd, suite.Disposable},
		Cost:    suite.Load,
		Scope:   suite.Store,
		OptIn:   true,
		Run: func(t *suite.T) {
			client, _ := dialEtcd(t, etcdEndpoints(t)[0])
			prefix := fmt.Sprintf("%s-%d/", etcdcheck.QuietKey(t.Target.Etcd), time.Now().UnixNano())
			seen := trial.Exchange{Request: "etcd watch of " + prefix + " with progress requests", Sent: time.Now()}
			watch := openStream(t, client)
			watch.watch(&pb.WatchCreateRequest{Key: []byte(prefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(prefix)), ProgressNotify: true})
			watch.read()
			go func() {
				for watch.RequestProgress() == nil && clock.Sleep(t.Context(), time.Millisecond) == nil {
					continue
				}
			}()

			var writing []func()
			for writer := range writers {
				writing = append(writing, func() {
					for n := range writesEach {
						// kine takes a write only in the form that an API server sends.
						key := fmt.Sprint(prefix, writer, "-", n)
						_, err := client.Txn(t.Context()).If(clientv3.Compare(clientv3.ModRevision(key), "=", 0)).Then(clientv3.OpPut(key, "x")).Commit()
						t.Must(err, "writing to the store")
						t.Sleep(pause)
					}
				})
			}
			t.Concurrently(writing...)

			var lastEvent int64
			var judged int
			if old := watch.first(func(response *pb.WatchResponse) bool {
				for _, event := range response.Events {
					lastEvent = event.Kv.ModRevision
				}
				if lastEvent == 0 || !etcdcheck.IsProgress(response) {
					return false
				}
				judged++
				return response.Header.Revision < lastEvent
			}); old != nil {
				t.Failf(seen, violation.OutOfOrder, "progress to revision %d came after the event at %d, so a client would resume from there and get events twice", old.Header.Revision, lastEvent)
			}
			if judged == 0 {
				t.Skipf("the store reported no progress under writes")
			}
		},
	}
}
