package child

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"

	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// programGrace is the time between SIGTERM and SIGKILL.
	programGrace = 2 * time.Second
	// drainTime is for the rest of a program's output, whose pipe something that could not be ended may still hold.
	drainTime = 2 * time.Second
	// markVariable is inherited by all that a program starts, also by what leaves its process group.
	markVariable = "WATCHMATRIX_PROCESS"
)

// Shell returns a function that runs a line of the user's in dir, until it ends or the context does. Unlike a
// server, it is free to end, and nothing that it has started outlives it. The error is how it ended.
func (f *Family) Shell(line, dir string) func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
	return func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
		mark := markOf(f.StateDir) + rand.Text()
		cmd := exec.Command("/bin/sh", "-c", line) //nolint:noctx // it is its whole group that the context ends
		cmd.Dir, cmd.Env = dir, slices.Concat(programEnvironment(), env, []string{mark})
		var copying sync.WaitGroup
		defer copying.Wait()
		for stream, to := range map[*io.Writer]io.Writer{&cmd.Stdout: stdout, &cmd.Stderr: stderr} {
			from, into, err := os.Pipe()
			if err != nil {
				return fmt.Errorf("making a pipe: %w", err)
			}
			*stream = into
			copying.Go(func() {
				defer from.Close()
				_, _ = io.Copy(to, from)
			})
			defer func() { _, _ = into.Close(), from.SetReadDeadline(time.Now().Add(drainTime)) }()
		}
		group, err := startGroup(cmd, f.StateDir, false)
		if err != nil {
			return fmt.Errorf("starting it: %w", err)
		}
		defer killMarked(mark)
		defer group.end()
		defer context.AfterFunc(ctx, func() {
			group.signal(syscall.SIGTERM)
			time.AfterFunc(programGrace, func() { _ = cmd.Process.Kill() })
		})()
		return cmd.Wait()
	}
}

// programEnvironment is the caller's, less what would lead a program to the cluster that the caller runs in.
func programEnvironment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KUBERNETES_SERVICE_") || strings.HasPrefix(variable, "KUBERNETES_MASTER=")
	})
	direct := strings.TrimPrefix(cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))+","+Loopback, ",")
	// Python holds back what it prints into a pipe.
	return append(inherited, "NO_PROXY="+direct, "no_proxy="+direct, "PYTHONUNBUFFERED=1")
}

// markOf starts the mark of every program of a cluster.
func markOf(stateDir string) string { return markVariable + "=" + filepath.Base(stateDir) + "/" }

// killMarked ends the processes that have the mark among their variables. Only Linux shows those.
func killMarked(mark string) {
	// One may fork while the others are being ended.
	for range 100 {
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		found := false
		for _, path := range paths {
			variables, _ := os.ReadFile(path)
			if bytes.Contains(variables, []byte(mark)) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
		if !found {
			return
		}
		time.Sleep(fastestPoll)
	}
}
