package binaries

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	interruptGrace = 2 * time.Second
	errorLines     = 12
)

// goTool runs the go command in one folder, whatever the user has set up for their own builds.
type goTool struct {
	dir string
	env []string
}

func newGoTool(ctx context.Context, dir string) (goTool, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return goTool{}, fmt.Errorf("building needs Go; install it from https://go.dev/dl: %w", err)
	}
	// These come first, so that the user's own win. The compiler is faster when it collects garbage
	// less often, and the soft limit takes that back where it would cost much memory.
	tool := goTool{dir: dir, env: append([]string{"GOGC=400", "GOMEMLIMIT=1536MiB"}, os.Environ()...)}.with(
		"GOFLAGS=-buildvcs=false", // An empty value would let the one from "go env -w" through.
		"GOWORK=off", "GO111MODULE=on", "CGO_ENABLED=0", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+dir)
	proxies, err := tool.run(ctx, "env", "GOPROXY")
	if err != nil {
		return goTool{}, err
	}
	// With "direct" behind it, a version that the proxy lacks would be sought on the projects' own hosts.
	return tool.with("GOPROXY=" + strings.TrimSuffix(strings.TrimSuffix(proxies, ",direct"), "|direct")), nil
}

// forProject adds what the project's own releases are built with.
func (g goTool) forProject(p project) goTool {
	if p != kineProject {
		return g
	}
	// SQLite is written in C. -O1 compiles it in a fraction of the time that the default takes.
	return g.with("CGO_ENABLED=1", "CGO_CFLAGS=-O1 -DSQLITE_ENABLE_DBSTAT_VTAB=1 -DSQLITE_USE_ALLOCA=1", "GOFLAGS=-buildvcs=false -tags=nats")
}

// findCCompiler says at once what go would say only after minutes of downloading and compiling.
func (g goTool) findCCompiler(ctx context.Context) error {
	command, err := g.run(ctx, "env", "CC")
	if err != nil {
		return err
	}
	compiler, _, _ := strings.Cut(command, " ")
	if _, err := exec.LookPath(compiler); err != nil {
		return fmt.Errorf("building kine needs a C compiler for SQLite; install gcc or clang, or name one in CC: %w", err)
	}
	return nil
}

func (g goTool) with(env ...string) goTool {
	return goTool{dir: g.dir, env: slices.Concat(g.env, env)}
}

// run returns the command's output without the final newline.
func (g goTool) run(ctx context.Context, args ...string) (string, error) {
	return g.runFollowed(ctx, io.Discard, args...)
}

// runFollowed also hands the command's standard error to follower as it comes.
func (g goTool) runFollowed(ctx context.Context, follower io.Writer, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = g.dir, g.env, &stdout, io.MultiWriter(&stderr, follower)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = interruptGrace
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		// A line of one word is the name of a package that was compiled.
		lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(stderr.String()), "\n"),
			func(line string) bool {
				return strings.HasPrefix(line, "go: downloading ") || !strings.Contains(line, " ")
			})
		return "", fmt.Errorf("go %s: %w: %s", args[0], err, strings.Join(lines[:min(len(lines), errorLines)], "\n"))
	}
	return strings.TrimSpace(stdout.String()), nil
}
