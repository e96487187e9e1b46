package pin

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

// GoTool runs the go command in one folder, whatever the user has set up for their own builds.
type GoTool struct {
	dir string
	env []string
}

// NewGoTool fails if there is no go command.
func NewGoTool(ctx context.Context, dir string) (GoTool, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return GoTool{}, fmt.Errorf("building needs Go; install it from https://go.dev/dl: %w", err)
	}
	// These come first, so that the user's own win. The compiler is faster when it collects garbage
	// less often, and the soft limit takes that back where it would cost much memory.
	tool := GoTool{dir: dir, env: append([]string{"GOGC=400", "GOMEMLIMIT=1536MiB"}, os.Environ()...)}.with(
		"GOFLAGS=-buildvcs=false", // An empty value would let the one from "go env -w" through.
		"GOWORK=off", "GO111MODULE=on", "CGO_ENABLED=0", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+dir)
	proxies, err := tool.Run(ctx, "env", "GOPROXY")
	if err != nil {
		return GoTool{}, err
	}
	// With "direct" behind it, a version that the proxy lacks would be sought on the projects' own hosts.
	return tool.with("GOPROXY=" + strings.TrimSuffix(strings.TrimSuffix(proxies, ",direct"), "|direct")), nil
}

// ForProject adds what the project's own releases are built with.
func (g GoTool) ForProject(p Project) GoTool {
	if p != Kine {
		return g
	}
	// SQLite is written in C. -O1 compiles it in a fraction of the time that the default takes.
	return g.with("CGO_ENABLED=1", "CGO_CFLAGS=-O1 -DSQLITE_ENABLE_DBSTAT_VTAB=1 -DSQLITE_USE_ALLOCA=1", "GOFLAGS=-buildvcs=false -tags=nats")
}

// FindCCompiler says at once what go would say only after minutes of downloading and compiling.
func (g GoTool) FindCCompiler(ctx context.Context) error {
	command, err := g.Run(ctx, "env", "CC")
	if err != nil {
		return err
	}
	compiler, _, _ := strings.Cut(command, " ")
	if _, err := exec.LookPath(compiler); err != nil {
		return fmt.Errorf("building kine needs a C compiler for SQLite; install gcc or clang, or name one in CC: %w", err)
	}
	return nil
}

func (g GoTool) with(env ...string) GoTool {
	return GoTool{dir: g.dir, env: slices.Concat(g.env, env)}
}

// Run returns the command's output without the final newline.
func (g GoTool) Run(ctx context.Context, args ...string) (string, error) {
	return g.RunFollowed(ctx, io.Discard, args...)
}

// RunFollowed also hands the command's standard error to follower as it comes.
func (g GoTool) RunFollowed(ctx context.Context, follower io.Writer, args ...string) (string, error) {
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
