package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

// exitStatus, as an error, ends a command that has already said all there is to say.
type exitStatus int

const (
	exitOK          exitStatus = report.ExitAsExpected
	exitUsage       exitStatus = 2
	exitNotJudged   exitStatus = report.ExitUnjudged
	exitInterrupted exitStatus = 130
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is bad usage or input, found before anything started.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usage marks err as bad input. It passes nil through.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// finish prints a command's error and gives the exit status. An error of no special type means "could not be run".
func (a *app) finish(ctx context.Context, err error) int {
	var status exitStatus
	switch {
	case err == nil:
		status = exitOK
	case errors.As(err, &status):
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
	case errors.As(err, new(usageError)):
		status = exitUsage
		a.complain(err)
	default:
		status = exitNotJudged
		a.complain(err)
	}
	if ctx.Err() != nil {
		fmt.Fprintln(a.stderr, "watchmatrix: interrupted")
		status = exitInterrupted
	}
	return int(status)
}

// complain cleans the message, which may quote the command line, a file or a server.
func (a *app) complain(err error) {
	for line := range strings.SplitSeq("watchmatrix: "+a.redactor.Preserving().String(err.Error()), "\n") {
		fmt.Fprintln(a.stderr, render.Clean(line))
	}
}
