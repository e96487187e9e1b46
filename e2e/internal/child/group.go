package child

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

const (
	recordSuffix = ".pgid"
	// guardScript kills its own process group when its input closes, which happens however the owner ends.
	// Unlike a parent-death signal it works on macOS, and reaches a server behind a wrapper script.
	guardScript = `trap '' TERM HUP; read line; kill -s KILL 0`
)

// group is the process group of one server. Its record is a file that holds the group's id, and on which
// the server inherits a lock. While the lock is held the group exists, so the id cannot have been reused.
type group struct {
	record string
	guard  *exec.Cmd

	mu sync.Mutex
	id int // zero once the id may be reused
}

func startGroup(cmd *exec.Cmd, stateDir string, detach bool) (*group, error) {
	record, err := os.CreateTemp(stateDir, "server-*"+recordSuffix)
	if err != nil {
		return nil, fmt.Errorf("making its record: %w", err)
	}
	defer record.Close()
	g := &group{record: record.Name()}
	if err := g.start(cmd, record, detach); err != nil {
		g.end()
		return nil, err
	}
	return g, nil
}

func (g *group) start(cmd *exec.Cmd, record *os.File, detach bool) error {
	if err := syscall.Flock(int(record.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("locking its record: %w", err)
	}
	cmd.ExtraFiles = []*os.File{record}
	if detach {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	} else {
		// The guard comes first, so that there is no moment at which the server is unguarded.
		if err := g.startGuard(); err != nil {
			return fmt.Errorf("starting its guard: %w", err)
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if detach {
		g.id = cmd.Process.Pid
	}
	if _, err := record.WriteString(strconv.Itoa(g.id)); err != nil {
		g.end()
		_ = cmd.Wait() // it was just killed
		return fmt.Errorf("writing its record: %w", err)
	}
	return nil
}

func (g *group) startGuard() error {
	guard := exec.Command("/bin/sh", "-c", guardScript) //nolint:noctx // it lives as long as the server
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The command keeps the pipe open until Wait.
	if _, err := guard.StdinPipe(); err != nil {
		return err
	}
	if err := guard.Start(); err != nil {
		return err
	}
	g.guard, g.id = guard, guard.Process.Pid
	return nil
}

func (g *group) signal(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.id != 0 {
		_ = syscall.Kill(-g.id, signal) // fails only if the group is gone already
	}
}

func (g *group) resumeGuard() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.guard != nil {
		_ = g.guard.Process.Signal(syscall.SIGCONT) // fails only if it is gone already
	}
}

// end kills what is left of the group and forgets it.
func (g *group) end() {
	g.signal(syscall.SIGKILL)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.id = 0
	if g.guard != nil {
		_ = g.guard.Wait() // it was just killed
		g.guard = nil
	}
	killHolders(g.record)
	_ = os.Remove(g.record) // an unlocked record does no harm
}

// Sweep ends the servers recorded in a state folder, whoever started them, and returns when they are gone.
// It empties the homes of the user's programs.
func Sweep(ctx context.Context, stateDir string) error {
	entries, err := os.ReadDir(stateDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("looking for servers: %w", err)
	}
	// What has left its group may still hold a record.
	killMarked(markOf(stateDir))
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var problems []error
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), recordSuffix) {
			problems = append(problems, sweepGroup(ctx, filepath.Join(stateDir, entry.Name())))
		}
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), homeInfix) {
			sweepHome(stateDir, entry.Name())
		}
	}
	return errors.Join(problems...)
}

func sweepGroup(ctx context.Context, path string) error {
	record, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("opening a server's record: %w", err)
	}
	defer record.Close()
	gone := func(context.Context) error { return syscall.Flock(int(record.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) }
	if err := gone(ctx); !errors.Is(err, syscall.EWOULDBLOCK) {
		return err
	}
	// With no id, the owner died before it wrote one, and only the guard can end the server.
	var id int
	if _, err := fmt.Fscan(record, &id); err == nil && id > 1 {
		if err := syscall.Kill(-id, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("killing process group %d: %w", id, err)
		}
	}
	killHolders(path)
	if err := Poll(ctx, gone); err != nil {
		return fmt.Errorf("waiting for the server recorded in %s to end: %w", path, err)
	}
	return nil
}
