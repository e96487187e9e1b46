package robustness

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

const (
	resumers = 3
	// longestVisit is how long one of them stays with a member.
	longestVisit = time.Second
	// furthestBack is how many revisions old the state of a client that comes back may be.
	furthestBack = 500
)

// startResuming runs clients that do as an API server does when it reconnects: each takes any member, resumes its watch
// from a revision that it has seen at another, and requests progress.
func (s *storeWatch) startResuming(ctx context.Context, running *group, seed int64, bed *testbed.Testbed) {
	for n := range uint64(resumers) {
		random := rand.New(rand.NewPCG(uint64(seed), ^n))
		running.Go(func() {
			for clock.Sleep(ctx, requestPause) == nil {
				member, back := random.IntN(len(bed.Members)), random.IntN(2)*random.IntN(furthestBack)
				visit, end := context.WithTimeout(ctx, time.Duration(1+random.Int64N(int64(longestVisit))))
				_ = s.resume(visit, bed.Members[member].Name, bed.Clients[member], back) // faults end it as well as its time does
				end()
			}
		})
	}
}

func (s *storeWatch) resume(ctx context.Context, member string, client *clientv3.Client, back int) error {
	stream, err := etcdcheck.OpenWatchStream(ctx, client)
	if err != nil {
		return err
	}
	watches := &watches{storeWatch: s, stream: stream, member: member, live: map[int64]int{}}
	if err := watches.open(back); err != nil {
		return err
	}
	// Progress that is requested before the watch exists would not be about it.
	if err := watches.readOne(); err != nil {
		return err
	}
	go func() {
		for stream.RequestProgress() == nil && clock.Sleep(ctx, etcdcheck.AskEvery) == nil {
			continue
		}
	}()
	return watches.read()
}

// readPause is between two reads at a member.
const readPause = 50 * time.Millisecond

// startReading waits for no answer before its next read, so that a member in trouble has reads of every age to answer.
// It gives up on none, as what a member answers when its own time is up must be right too.
func (w *workload) startReading(ctx context.Context, running *group, bed *testbed.Testbed) {
	for n, member := range bed.Members {
		read := func() {
			sent := time.Now()
			response, err := bed.Clients[n].Get(ctx, etcdcheck.QuietKey(member.Etcd))
			if err != nil {
				return
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			w.run.StoreReads = append(w.run.StoreReads, history.Operation{
				Server: member.Name, Verb: history.Get, Sent: sent, Answered: time.Now(), Response: history.Succeeded, RV: history.RV(response.Header.GetRevision()),
			})
		}
		running.Go(func() {
			for clock.Sleep(ctx, readPause) == nil {
				running.Go(read)
			}
		})
	}
}

const (
	// slowWatches share one stream, as the watches of one client do. Their events soon fill it.
	slowWatches = 40
	// lateWatches are opened one by one, while the stream is not read.
	lateWatches = 10
)

// slowConsumer is a client of a member that reads nothing for some time, in which it opens further watches.
func (s *storeWatch) slowConsumer(member target.Member, lasts time.Duration, random *rand.Rand) testbed.Fault {
	return testbed.Fault{Name: "a client of " + member.Name + " stops reading its watches for " + trial.Round(lasts).String(), Inject: func(ctx context.Context) error {
		client, err := etcdcheck.DialWithSmallWindow(member.Etcd.ClientConfig())
		if err != nil {
			return err
		}
		defer client.Close()
		ctx, end := context.WithTimeout(ctx, lasts+calm)
		defer end()
		watches := &watches{storeWatch: s, member: member.Name, live: map[int64]int{}}
		watches.stream, err = etcdcheck.OpenWatchStream(ctx, client)
		for n := 0; n < slowWatches && err == nil; n++ {
			err = watches.open(0)
		}
		for n := 0; n < lateWatches && err == nil; n++ {
			err = errors.Join(clock.Sleep(ctx, lasts/lateWatches), watches.open(random.IntN(furthestBack)))
		}
		if err == nil {
			_ = watches.read() // it is read until its time is up, or its member goes down
		}
		return err
	}}
}

// watches are those of one stream.
type watches struct {
	*storeWatch
	stream etcdcheck.WatchStream
	member string
	// requested has the records of those that the store has yet to create, in order, and live the others' by their IDs.
	requested []int
	live      map[int64]int
}

// open resumes that many revisions before the last one that any member has told of.
func (w *watches) open(back int) error {
	_, newest := w.progress()
	from := max(w.first, newest-min(history.RV(back), newest))
	w.requested = append(w.requested, w.begin(w.member, from))
	return w.stream.Watch(&pb.WatchCreateRequest{
		Key: []byte(w.prefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(w.prefix)), StartRevision: int64(from) + 1, ProgressNotify: true,
	})
}

func (w *watches) read() (err error) {
	for err == nil {
		err = w.readOne()
	}
	return err
}

func (w *watches) readOne() error {
	response, err := w.stream.Next()
	if err != nil {
		return err
	}
	if response.Created && len(w.requested) > 0 {
		w.live[response.WatchId], w.requested = w.requested[0], w.requested[1:]
	}
	for id, index := range w.live {
		if id != response.WatchId && response.WatchId != clientv3.InvalidWatchID {
			continue
		}
		if etcdcheck.IsProgress(response) {
			w.recordProgress(index, response.Header.Revision)
		}
		for _, e := range response.Events {
			w.recordEvent(index, e)
		}
	}
	if response.Canceled {
		delete(w.live, response.WatchId)
	}
	return nil
}
