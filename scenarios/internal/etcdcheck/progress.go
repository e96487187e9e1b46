package etcdcheck

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

const (
	// Streams is how many watches are asked. An old etcd ignores every request after one that came before the
	// watch had caught up, which happens within 100 ms. One stream can miss that moment; staggered ones cannot all.
	Streams = 8
	stagger = 15 * time.Millisecond
	// AskEvery lets a healthy etcd, which also ignores a request that comes too early, answer the next.
	AskEvery   = 200 * time.Millisecond
	answerTime = 2 * time.Second
)

// Clock measures waits by pings to etcd itself.
func Clock(client *clientv3.Client, quietKey string) *clock.Clock {
	return clock.New(func(ctx context.Context) error {
		_, err := client.Get(ctx, quietKey)
		return err
	})
}

// AskProgress opens new watches from the current revision on a client of one endpoint, requests progress on
// each again and again, and returns how many of the Streams were answered.
func AskProgress(ctx context.Context, client *clientv3.Client, clk *clock.Clock, quietKey string) (int, error) {
	endpoint := client.Endpoints()[0]
	reading, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	now, err := client.Get(reading, quietKey)
	if err != nil {
		return 0, fmt.Errorf("reading the revision of etcd at %s: %w", endpoint, err)
	}
	// The API server's watches ask for periodic progress, and kine answers requests on no others. etcd is asked
	// without: an old one takes up a request that it has put aside when a period ends, which would hide its fault.
	create := &pb.WatchCreateRequest{Key: []byte(quietKey), StartRevision: now.Header.GetRevision(), ProgressNotify: identify(ctx, client) != Etcd}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, asking := errgroup.WithContext(ctx)
	var answered atomic.Int32
	for n := range Streams {
		group.Go(func() error {
			err := clock.Sleep(asking, time.Duration(n)*stagger)
			if err == nil {
				err = askUntilAnswered(asking, client, create)
			}
			if err == nil {
				answered.Add(1)
			} else if ctx.Err() == nil {
				return fmt.Errorf("requesting progress from etcd at %s: %w", endpoint, err)
			}
			return nil
		})
	}
	_, err = clk.Wait(ctx, answerTime, func() bool { return answered.Load() == Streams || asking.Err() != nil })
	stop()
	err = errors.Join(err, group.Wait())
	return int(answered.Load()), err
}

func askUntilAnswered(ctx context.Context, client *clientv3.Client, create *pb.WatchCreateRequest) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := OpenWatchStream(ctx, client)
	if err != nil {
		return err
	}
	if err := stream.Watch(create); err != nil {
		return err
	}
	go func() {
		for stream.RequestProgress() == nil {
			if clock.Sleep(ctx, AskEvery) != nil {
				return
			}
		}
	}()
	for {
		response, err := stream.Next()
		switch {
		case err != nil:
			return err
		case response.Canceled:
			return fmt.Errorf("the watch was cancelled, as revision %d is compacted", create.StartRevision)
		// An answer is for the whole stream, and periodic progress for one watch.
		case response.WatchId == clientv3.InvalidWatchID && response.Header.GetRevision() >= create.StartRevision:
			return nil
		}
	}
}

// IgnoresProgressRequests tells whether requests that take the API server's path to the store go unanswered.
func IgnoresProgressRequests(ctx context.Context, etcd target.Etcd) bool {
	config := etcd.ClientConfig()
	client, err := Dial(config, config.Endpoints[0])
	if err != nil {
		return false
	}
	defer client.Close()
	answered, err := AskProgress(ctx, client, Clock(client, QuietKey(etcd)), QuietKey(etcd))
	return err == nil && answered < Streams
}
