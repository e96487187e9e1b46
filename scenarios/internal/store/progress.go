package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
)

// QuietKey is outside Kubernetes' keys, and nothing writes it.
const QuietKey = "/watchmatrix/quiet"

const (
	// Streams is how many watches are asked. An old etcd ignores every request after one that came before the
	// watch had caught up, which happens within 100 ms. One stream can miss that moment; staggered ones cannot all.
	Streams = 8
	stagger = 15 * time.Millisecond
	// askEvery lets a healthy etcd, which also ignores a request that comes too early, answer the next.
	askEvery   = 200 * time.Millisecond
	answerTime = 2 * time.Second
)

// Clock measures waits by control requests to etcd itself.
func Clock(client *clientv3.Client) *control.Clock {
	return control.NewClock(func(ctx context.Context) error {
		_, err := client.Get(ctx, QuietKey)
		return err
	})
}

// AskProgress opens new watches from the current revision on a client of one endpoint, requests progress on
// each again and again, and returns how many of the Streams were answered.
func AskProgress(ctx context.Context, client *clientv3.Client, clock *control.Clock) (int, error) {
	member, err := Status(ctx, client, client.Endpoints()[0])
	if err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, asking := errgroup.WithContext(ctx)
	var answered atomic.Int32
	for n := range Streams {
		group.Go(func() error {
			err := control.Sleep(asking, time.Duration(n)*stagger)
			if err == nil {
				err = askUntilAnswered(asking, client, member.Revision)
			}
			if err == nil {
				answered.Add(1)
			} else if ctx.Err() == nil {
				return fmt.Errorf("requesting progress from etcd at %s: %w", member.Endpoint, err)
			}
			return nil
		})
	}
	_, err = clock.Wait(ctx, answerTime, func() bool { return answered.Load() == Streams || asking.Err() != nil })
	stop()
	err = errors.Join(err, group.Wait())
	return int(answered.Load()), err
}

// askUntilAnswered uses gRPC directly, as the etcd client waits for a watch to be created before it can ask.
func askUntilAnswered(ctx context.Context, client *clientv3.Client, revision int64) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := pb.NewWatchClient(client.ActiveConnection()).Watch(ctx)
	if err != nil {
		return err
	}
	create := &pb.WatchCreateRequest{Key: []byte(QuietKey), StartRevision: revision}
	if err := stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}); err != nil {
		return err
	}
	go func() {
		ask := &pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}}
		for stream.Send(ask) == nil {
			if control.Sleep(ctx, askEvery) != nil {
				return
			}
		}
	}()
	for {
		response, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case response.Canceled:
			return fmt.Errorf("the watch was cancelled: %s", response.CancelReason)
		case !response.Created && len(response.Events) == 0 && response.Header.GetRevision() >= revision:
			return nil
		}
	}
}
