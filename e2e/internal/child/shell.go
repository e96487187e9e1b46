package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// drainTime is for the rest of a line's output, whose pipe something that could not be ended may still hold.
const drainTime = 2 * time.Second

// Shell is a line of the user's that, unlike a server, is free to end. It is isolated as a Command.Shell is.
type Shell struct {
	Line string
	// Dir is by default the caller's working folder.
	Dir string
	// StateDir is the cluster's, by which Sweep ends the line.
	StateDir string
	// Grace is the time between SIGTERM and SIGKILL.
	Grace time.Duration
	// KillCause, unless nil, is a cause of the context's end that gets SIGKILL at once.
	KillCause error
}

// Run runs the line with these further variables, until it ends or the context does. The error is how it ended.
// With no stderr, stdout gets both streams in the order in which they were written.
func (s Shell) Run(ctx context.Context, env []string, stdout, stderr io.Writer) error {
	outPipe, drainOut, err := pipeTo(stdout)
	if err != nil {
		return err
	}
	defer drainOut()
	errPipe := outPipe
	if stderr != nil {
		var drainErr func()
		if errPipe, drainErr, err = pipeTo(stderr); err != nil {
			return err
		}
		defer drainErr()
	}
	// Python holds back what it prints into a pipe.
	env = slices.Concat(os.Environ(), env, []string{"PYTHONUNBUFFERED=1"})
	p, err := start(Command{Shell: s.Line, Dir: s.Dir, Env: env}, s.StateDir, false, outPipe, errPipe)
	if err != nil {
		return fmt.Errorf("starting it: %w", err)
	}
	select {
	case <-p.exited:
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), s.KillCause) {
			p.Kill()
		} else {
			p.Terminate(s.Grace)
		}
	}
	return p.err
}

// pipeTo copies what is written to the pipe. Given a writer, exec.Cmd would wait for every process that inherits it.
func pipeTo(to io.Writer) (pipe *os.File, drain func(), err error) {
	from, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, fmt.Errorf("making a pipe: %w", err)
	}
	var copying sync.WaitGroup
	copying.Go(func() {
		defer from.Close()
		_, _ = io.Copy(to, from)
	})
	return pipe, func() {
		_, _ = pipe.Close(), from.SetReadDeadline(time.Now().Add(drainTime))
		copying.Wait()
	}, nil
}
