package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/watchmatrix/watchmatrix/e2e"
)

// choicesAtOnce lets cells share the wait for a container engine that is slow to answer, or to pull.
const choicesAtOnce = 8

// prepare ends before any cell starts, because a compiler would starve the servers that are being measured.
func (s *Started) prepare(ctx context.Context) {
	var choosing errgroup.Group
	choosing.SetLimit(choicesAtOnce)
	for _, cell := range s.due {
		choosing.Go(func() error {
			cell.obstacle = cell.chooseBackend(ctx)
			return nil
		})
	}
	_ = choosing.Wait() // an obstacle belongs to its cell

	announced := map[string]bool{}
	for _, cell := range s.due {
		if cell.obstacle != nil || ctx.Err() != nil {
			continue
		}
		if line := fmt.Sprintf("backend %s: %s", cell.job.Backend, cell.backendReason); !announced[line] {
			announced[line] = true
			s.progress.Printf("%s", line)
		}
		cell.obstacle = cell.getServers(ctx)
	}
	s.capacity = newCapacity(freeMemory(), runtime.GOMAXPROCS(0), s.Parallel, func(memoryEach int64) int { return e2e.InspectHost(ctx).MaxNodes(memoryEach) })
}

func (c *startedCell) chooseBackend(ctx context.Context) error {
	options, reason, err := e2e.Resolve(ctx, c.job.Cell, c.job.ClusterOptions(c.Binaries, c.progress.Printf))
	if err == nil {
		c.job.Backend, c.job.Name, c.backendReason = options.Backend, options.Name, reason
	}
	return err
}

// getServers clears the logs of an attempt that is being replaced, and gets the binaries or images.
func (c *startedCell) getServers(ctx context.Context) (err error) {
	// The user's command is given this path, and may change its working folder.
	if c.job.LogDir, err = filepath.Abs(c.job.LogDir); err == nil {
		err = errors.Join(os.RemoveAll(c.job.LogDir), os.MkdirAll(c.job.LogDir, 0o755))
	}
	if err != nil {
		return fmt.Errorf("making the folder for logs: %w", err)
	}
	c.progress.Detail(string(c.planned.ID), "getting its servers")
	defer c.progress.Detail(string(c.planned.ID), "waiting for its turn")
	return e2e.Prepare(ctx, c.job.Cell, c.job.ClusterOptions(c.Binaries, c.progress.Printf))
}
