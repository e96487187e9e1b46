package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// Remove ends and deletes what is left of the cluster that the options name, which was kept or whose owner died. It
// saves the logs as Stop does. It refuses a cluster whose owner lives. It is no error if there is no such cluster.
func Remove(ctx context.Context, cell matrix.Cell, opts Options) error {
	opts, err := opts.withDefaults()
	if err != nil {
		return err
	}
	state, err := cluster.Adopt(opts.Binaries.Dir(), opts.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := newLogs(cell, opts, state).save(); err != nil {
		opts.Logf("%v", err)
	}
	if err := errors.Join(child.Sweep(ctx, state.Dir), Backend(state.Backend).driver().Remove(ctx, opts.Name, state.Dir)); err != nil {
		return errors.Join(fmt.Errorf("removing cluster %s: %w", opts.Name, err), state.Release())
	}
	return opts.deleteState(state)
}

// Clean removes each cluster in the cache that was kept, or whose owner died, and tells Logf what became of every one.
// A cluster that cannot be removed does not stop the others.
func Clean(ctx context.Context, opts Options) error {
	opts, err := opts.withDefaults()
	if err != nil {
		return err
	}
	names, err := cluster.Names(opts.Binaries.Dir())
	if err == nil && len(names) == 0 {
		opts.Logf("nothing to remove")
	}
	problems := []error{err}
	for _, opts.Name = range names {
		switch err := Remove(ctx, matrix.Cell{}, opts); {
		case err == nil:
			opts.Logf("removed %s", opts.Name)
		case errors.Is(err, cluster.ErrInUse):
			opts.Logf("left %s: a live run still uses it", opts.Name)
		default:
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func (o Options) deleteState(state *cluster.State) error {
	defer o.reportKeptHomes(state)
	return state.Delete()
}

func (o Options) reportKeptHomes(state *cluster.State) {
	for _, home := range child.KeptHomes(state.Dir) {
		o.Logf("what your program made in its home folder, and yours could not take, is kept in %s", home)
	}
}
