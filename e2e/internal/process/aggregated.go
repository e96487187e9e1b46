package process

import (
	"cmp"
	"context"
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

const (
	// aggregatedLibrary is the Kubernetes pin that gives the server its k8s.io/apiserver, whatever the host is.
	aggregatedLibrary = "1.36"
	// aggregatedGrace is above the time that the server allows itself to deregister.
	aggregatedGrace = 30 * time.Second
)

func aggregatedProgram(ctx context.Context, store *binaries.Store) (binaries.Binary, error) {
	library, _ := matrix.ParseVersion(aggregatedLibrary)
	return store.Get(ctx, binaries.AggregatedAPIServer, library)
}

// Aggregator is that of a cell whose API server runs on this machine's loopback.
type Aggregator struct {
	Mode matrix.AggregatedMode
	// Kubeconfig has an administrator's permissions on the host.
	Kubeconfig string
	Binaries   *binaries.Store
	Supervisor *child.Supervisor
}

// StartAggregated returns once the host serves the server's type and lists it in discovery.
func (a Aggregator) StartAggregated(ctx context.Context) (scenarios.Subject, func(context.Context) error, error) {
	program, err := aggregatedProgram(ctx, a.Binaries)
	if err != nil {
		return scenarios.Subject{}, nil, err
	}
	readyFile := filepath.Join(a.Supervisor.StateDir, "aggregated.ready")
	if err := os.Remove(readyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return scenarios.Subject{}, nil, fmt.Errorf("clearing up after an earlier aggregated API server: %w", err)
	}
	server, err := a.Supervisor.Start(child.Command{Name: "aggregated-apiserver", Path: program.Path, Args: []string{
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
		server.Terminate(aggregatedGrace)
		// The server removes the file last. An APIService left behind would break discovery for later scenarios.
		if isReady(ctx) == nil {
			return errors.New("the aggregated API server ended without deregistering: see aggregated-apiserver.log")
		}
		return nil
	}
	notes := schema.GroupVersionResource{Group: "aggregated.watchmatrix.test", Version: "v1", Resource: "notes"}
	return scenarios.Subject{Resource: notes, Kind: "Note"}, stop, nil
}
