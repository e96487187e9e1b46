// Package aggregated puts a real aggregated API server behind a cell's API server.
//
// The server is a program of its own, in ./server, so that watchmatrix does not link k8s.io/apiserver.
// Its source is embedded and built into the cache on first use.
package aggregated

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

//go:embed server/*.go
var source embed.FS

const (
	// libraryMinor is the Kubernetes pin that gives the server its k8s.io/apiserver, whatever the host is.
	libraryMinor = "1.36"
	// stopGrace is above the time that the server allows itself to deregister.
	stopGrace = 30 * time.Second
)

// Build gives the path of the server. A first build takes minutes, so do it before a cell's clock starts.
func Build(ctx context.Context, store *binaries.Store) (string, error) {
	files, err := fs.Sub(source, "server")
	if err != nil {
		return "", err
	}
	library, err := matrix.ParseVersion(libraryMinor)
	if err != nil {
		return "", err
	}
	binary, err := store.BuildMain(ctx, "aggregated-apiserver", files, library)
	return binary.Path, err
}

// Aggregator is the scenarios.Aggregator of a cell whose API server runs on this machine's loopback.
type Aggregator struct {
	Mode matrix.AggregatedMode
	// Kubeconfig has an administrator's rights on the host.
	Kubeconfig string
	Binaries   *binaries.Store
	Family     *child.Family
}

// StartAggregated returns once the host serves the server's type and lists it in discovery.
func (a Aggregator) StartAggregated(ctx context.Context) (scenarios.Subject, func(context.Context) error, error) {
	path, err := Build(ctx, a.Binaries)
	if err != nil {
		return scenarios.Subject{}, nil, err
	}
	readyFile := filepath.Join(a.Family.StateDir, "aggregated.ready")
	if err := os.Remove(readyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return scenarios.Subject{}, nil, fmt.Errorf("clearing up after an earlier aggregated API server: %w", err)
	}
	server, err := a.Family.Start(child.Command{Name: "aggregated-apiserver", Path: path, Args: []string{
		"--kubeconfig=" + a.Kubeconfig,
		"--mode=" + string(cmp.Or(a.Mode, matrix.AggregatedGateOff)),
		"--ready-file=" + readyFile,
	}})
	if err != nil {
		return scenarios.Subject{}, nil, err
	}
	isReady := func(context.Context) error {
		_, err := os.Stat(readyFile)
		return err
	}
	if err := server.Await(ctx, isReady); err != nil {
		return scenarios.Subject{}, nil, err
	}

	stop := func(ctx context.Context) error {
		defer context.AfterFunc(ctx, server.Kill)()
		server.Terminate(stopGrace)
		// The server removes the file last. An APIService left behind would break discovery for later scenarios.
		if isReady(ctx) == nil {
			return errors.New("the aggregated API server ended without deregistering: see aggregated-apiserver.log")
		}
		return nil
	}
	notes := schema.GroupVersionResource{Group: "aggregated.watchmatrix.test", Version: "v1", Resource: "notes"}
	return scenarios.Subject{Resource: notes, Kind: "Note"}, stop, nil
}
