// Package kind runs a cell as a one-node kind cluster under Docker or Podman.
package kind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

// engineFile, in the state folder, is written before the node is made. It tells a later Remove which engine to ask.
const engineFile = "engine"

// Backend is the kind backend.
type Backend struct{}

// Ready finds an engine that kind accepts, and gets the cell's images. It says what the cell would run on.
func Ready(ctx context.Context, spec cluster.Spec) (string, error) {
	engine, err := FindEngine(ctx)
	if err == nil {
		err = engine.Validate(ctx)
	}
	if err == nil {
		_, err = engine.getImages(ctx, spec)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s answers and has the images", engine), nil
}

// Prepare implements cluster.Backend.
func (Backend) Prepare(ctx context.Context, spec cluster.Spec) error {
	_, images, err := prepare(ctx, spec)
	if spec.PodNetwork && !images.node.hasPodNetwork() {
		spec.Logf("%s runs on %s, which was built locally: its pods have no DNS, and no Service but that of the API server", spec.Cell.ID(), images.node.Name)
	}
	return withAdvice(err)
}

func prepare(ctx context.Context, spec cluster.Spec) (Engine, images, error) {
	engine, err := FindEngine(ctx)
	if err != nil {
		return "", images{}, err
	}
	found, err := engine.getImages(ctx, spec)
	return engine, found, err
}

// withAdvice adds what to do about a missing engine, for a user who asked for this backend by name.
func withAdvice(err error) error {
	if errors.Is(err, ErrNoEngine) {
		return fmt.Errorf("%w: install and start Docker or Podman, or pass --backend process", err)
	}
	return err
}

// Create implements cluster.Backend.
func (Backend) Create(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	engine, images, err := prepare(ctx, spec)
	if err != nil {
		return nil, withAdvice(err)
	}
	if err := os.WriteFile(filepath.Join(spec.StateDir, engineFile), []byte(engine), 0o600); err != nil {
		return nil, fmt.Errorf("recording the cluster's engine: %w", err)
	}
	c := &kindCluster{node: node{engine: engine, cluster: spec.Name}, spec: spec, images: images}
	if spec.Cell.Client != nil {
		client, err := cluster.Client(spec)
		if err != nil {
			return nil, err
		}
		// The node's controller manager runs from the start.
		client.StartGarbageCollector, client.RunsPods = func(context.Context) error { return nil }, true
		c.client = &client
	}
	if err := c.create(ctx); err != nil {
		return nil, err
	}
	if !spec.Cell.APIService.IsZero() {
		err = c.installAPIService(ctx)
	}
	if err == nil && spec.Cell.Front.Run != "" {
		err = c.startFront(ctx)
	}
	if err == nil {
		return c, nil
	}
	if stopErr := c.Stop(context.WithoutCancel(ctx)); stopErr != nil {
		err = fmt.Errorf("%w\n%w: %w", err, cluster.ErrLeftBehind, stopErr)
	}
	return nil, err
}

// Remove implements cluster.Backend.
func (Backend) Remove(ctx context.Context, name, stateDir string) error {
	recorded, err := os.ReadFile(filepath.Join(stateDir, engineFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the cluster's engine: %w", err)
	}
	// The file is cut off only if its writer died before it made a node.
	if engine := Engine(recorded); engine == Docker || engine == Podman {
		return node{engine: engine, cluster: name}.remove(ctx)
	}
	return nil
}
