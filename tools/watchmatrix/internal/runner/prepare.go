package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/e2e"
)

// choicesAtOnce lets cells share the wait for a container engine that is slow to answer, or to pull.
const choicesAtOnce = 8

// prepareAll gives the cells that are ready to start, and finishes those that cannot be. No cell starts
// before the last is prepared, because a compiler would starve the servers that are being measured.
func (r Runner) prepareAll(ctx context.Context, runs []*cellRun) (ready []*cellRun) {
	obstacles := make([]error, len(runs))
	var choosing errgroup.Group
	choosing.SetLimit(choicesAtOnce)
	for i, run := range runs {
		choosing.Go(func() error {
			obstacles[i] = run.chooseBackend(ctx)
			return nil
		})
	}
	_ = choosing.Wait() // an obstacle belongs to its cell

	announced := map[string]bool{}
	for i, run := range runs {
		err := obstacles[i]
		if err == nil && ctx.Err() == nil {
			if line := fmt.Sprintf("backend %s: %s", run.job.Backend, run.backendReason); !announced[line] {
				announced[line] = true
				r.Progress.Printf("%s", line)
			}
			err = run.prepare(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			run.finish(err)
		default:
			ready = append(ready, run)
		}
	}
	return ready
}

func (c *cellRun) chooseBackend(ctx context.Context) error {
	opts, reason, err := e2e.Resolve(ctx, c.job.Cell, c.job.ClusterOptions(c.Binaries, c.Progress.Printf))
	if err == nil {
		c.job.Backend, c.job.Name, c.backendReason = opts.Backend, opts.Name, reason
	}
	return err
}

// prepare clears the logs of an attempt that is being replaced, and gets the binaries or images.
func (c *cellRun) prepare(ctx context.Context) (err error) {
	// The user's command is told this path, and may change its working folder.
	if c.job.LogDir, err = filepath.Abs(c.job.LogDir); err == nil {
		err = errors.Join(os.RemoveAll(c.job.LogDir), os.MkdirAll(c.job.LogDir, 0o755))
	}
	if err != nil {
		return fmt.Errorf("making the folder for logs: %w", err)
	}
	c.Progress.Detail(string(c.planned.ID), "getting its servers")
	defer c.Progress.Detail(string(c.planned.ID), "waiting for its turn")
	return e2e.Prepare(ctx, c.job.Cell, c.job.ClusterOptions(c.Binaries, c.Progress.Printf))
}
