package e2e

import (
	"context"
	"errors"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
)

// Clean removes each cluster in the cache that was kept, or whose owner died. It leaves those of live runs, and names them.
// A cluster that cannot be removed does not stop the others.
func Clean(ctx context.Context, opts Options) (removed, inUse []string, err error) {
	if opts, err = opts.withBinaries(); err != nil {
		return nil, nil, err
	}
	names, err := cluster.Names(opts.Binaries.Dir())
	problems := []error{err}
	for _, name := range names {
		switch err := Remove(ctx, name, opts); {
		case err == nil:
			removed = append(removed, name)
		case errors.Is(err, cluster.ErrInUse):
			inUse = append(inUse, name)
		default:
			problems = append(problems, err)
		}
	}
	return removed, inUse, errors.Join(problems...)
}
