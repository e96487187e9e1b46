package check

import (
	"github.com/watchmatrix/watchmatrix/internal/panics"

	"context"
	"time"
)

func within[T any](ctx context.Context, limit time.Duration, late error, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	return interruptible(ctx, request)
}

// interruptible leaves a request behind when ctx ends, as files and exec plugins heed no context.
func interruptible[T any](ctx context.Context, request func(context.Context) (T, error)) (none T, _ error) {
	var answer T
	ended := make(chan error, 1)
	go func() {
		ended <- panics.Catch(func() (err error) {
			answer, err = request(ctx)
			return err
		})
	}()
	select {
	case err := <-ended:
		return answer, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
