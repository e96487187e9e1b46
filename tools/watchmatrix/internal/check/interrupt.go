package check

import (
	"context"
	"fmt"
	"runtime/debug"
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
		ended <- safely(func() (err error) {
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

// safely gives a panic back as an error, so that the clean-up runs and the results so far are reported.
func safely(run func() error) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("a panic in watchmatrix: %v\n%s", thrown, debug.Stack())
		}
	}()
	return run()
}
