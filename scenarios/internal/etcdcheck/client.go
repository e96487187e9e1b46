// Package etcdcheck asks etcd or kine what it is, who its members are, and whether it reports progress.
package etcdcheck

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// RequestTimeout bounds one request, which the etcd client would otherwise retry for ever.
const RequestTimeout = 10 * time.Second

// Dial returns a quiet client, for the given endpoints or else all of the config's.
func Dial(config clientv3.Config, endpoints ...string) (*clientv3.Client, error) {
	config.Logger = zap.NewNop()
	// By default gRPC waits ever longer, and would miss the return of a member by up to two minutes.
	reconnect := grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 2 * RequestTimeout}
	reconnect.Backoff.MaxDelay = time.Second
	config.DialOptions = append(slices.Clip(config.DialOptions), grpc.WithConnectParams(reconnect), grpc.WithChainUnaryInterceptor(keepConnectionError))
	if len(endpoints) > 0 {
		config.Endpoints = endpoints
	}
	client, err := clientv3.New(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to etcd at %v: %w", config.Endpoints, err)
	}
	return client, nil
}

// Socket gives the file of an endpoint that is a Unix socket, and whether it demands TLS.
func Socket(endpoint string) (path string, secure, ok bool) {
	scheme, path, _ := strings.Cut(endpoint, "://")
	return path, scheme == "unixs", scheme == "unix" || scheme == "unixs"
}

// keepConnectionError saves why a request found no connection, such as a name that is gone or a refused certificate.
// The etcd client would cut that down to "context deadline exceeded".
func keepConnectionError(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	failure := status.Convert(err)
	if why, unconnected := strings.CutPrefix(failure.Message(), "latest balancer error: "); unconnected && failure.Code() == codes.DeadlineExceeded {
		return fmt.Errorf("%w: %s", context.DeadlineExceeded, why)
	}
	return err
}

// Status asks on the connection of a client of one endpoint. The client's own Status would open another.
func Status(ctx context.Context, client *clientv3.Client) (*clientv3.StatusResponse, error) {
	status, err := pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	return (*clientv3.StatusResponse)(status), err
}

// Endpoint is what one of the store's addresses says of itself.
type Endpoint struct {
	Version *semver.Version
	// Denied is set if it refuses its status to the user, so that an API server cannot learn the version.
	Denied bool
}

func askVersion(ctx context.Context, client *clientv3.Client, config clientv3.Config, endpoint string) (Endpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	answer, err := client.Status(ctx, endpoint)
	found := Endpoint{Denied: IsDenied(err)}
	if found.Denied {
		answer = &clientv3.StatusResponse{}
		answer.Version, err = PublicVersion(ctx, &http.Transport{TLSClientConfig: config.TLS.Clone()}, endpoint)
	}
	if err != nil {
		return Endpoint{}, fmt.Errorf("asking etcd at %s for its status: %w", endpoint, err)
	}
	if found.Version, err = semver.NewVersion(answer.Version); err != nil {
		return Endpoint{}, fmt.Errorf("reading the version %q of etcd at %s: %w", answer.Version, endpoint, err)
	}
	return found, nil
}

// Oldest returns the endpoint with the lowest version, which is the one that the API server goes by.
// It counts as Denied if any endpoint is.
func Oldest(ctx context.Context, config clientv3.Config) (Endpoint, error) {
	client, err := Dial(config)
	if err != nil {
		return Endpoint{}, err
	}
	defer client.Close()
	var oldest Endpoint
	denied := false
	for _, endpoint := range config.Endpoints {
		found, err := askVersion(ctx, client, config, endpoint)
		if err != nil {
			return Endpoint{}, err
		}
		if oldest.Version == nil || found.Version.LessThan(oldest.Version) {
			oldest = found
		}
		denied = denied || found.Denied
	}
	oldest.Denied = denied
	return oldest, nil
}
