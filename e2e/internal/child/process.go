// Package child runs servers and the user's shell lines as child processes, which never outlive their owner unless told to.
package child

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/watchmatrix/watchmatrix/internal/logtail"
)

// Command is a program to start.
type Command struct {
	// Name is used in messages and for the log, to which a later server of the same name appends.
	Name string
	Path string
	Args []string
	// Shell is a line of the user's, in place of Path and Args. Nothing that it starts outlives it, and it finds no
	// cluster but that of the KUBECONFIG in Env.
	Shell string
	// Dir is by default the caller's working folder.
	Dir string
	// Env adds to the caller's environment.
	Env []string
}

// Process is a started Command.
type Process struct {
	name  string
	group *group
	// logOffset is where this run of a server begins in its log.
	logPath   string
	logOffset int64
	// expected is set once the process was told to end. While it is awaited, Await alone reports its death.
	expected, awaited atomic.Bool

	// exited is closed once state and err are set, and all that the process started is gone.
	exited chan struct{}
	state  *os.ProcessState
	err    error
}

// start runs a command in a process group of its own. Here, its Env is the whole environment.
func start(command Command, stateDir string, detach bool, stdout, stderr *os.File) (*Process, error) {
	cleanUp := func() {}
	if command.Shell != "" {
		command.Path, command.Args = "/bin/sh", []string{"-c", command.Shell}
		var err error
		if command.Env, cleanUp, err = isolate(command.Env, stateDir); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(command.Path, command.Args...) //nolint:noctx // it outlives this call, and is ended with its whole group
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = command.Dir, command.Env, stdout, stderr
	group, err := startGroup(cmd, stateDir, detach)
	if err != nil {
		cleanUp()
		return nil, err
	}
	p := &Process{name: command.Name, group: group, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		p.state = cmd.ProcessState
		group.end()
		cleanUp()
		close(p.exited)
	}()
	return p, nil
}

// Kill ends the process at once and returns when it is gone. An earlier death no longer counts, as after a failed start.
func (p *Process) Kill() {
	p.expected.Store(true)
	p.group.signal(syscall.SIGKILL)
	<-p.exited
}

// Crash is Kill as a fault, which does not hide an earlier death.
func (p *Process) Crash() {
	if !p.hasExited() {
		p.Kill()
	}
}

// Terminate stops the process as a service manager does: it asks, and kills after the grace period. It does not hide
// an earlier death.
func (p *Process) Terminate(grace time.Duration) {
	if p.hasExited() {
		return
	}
	p.expected.Store(true)
	p.group.signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.Kill()
	}
}

// Pause stops the process until Resume. Its guard goes on, so that it still ends with its owner.
func (p *Process) Pause() {
	p.group.signal(syscall.SIGSTOP)
	p.group.resumeGuard()
}

// Resume lets a paused process go on.
func (p *Process) Resume() { p.group.signal(syscall.SIGCONT) }

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *Process) death(what string) error {
	if p.state.Success() {
		what += ", perhaps by going to the background, which it must not"
	}
	err := fmt.Errorf("%s %s (%s)\n%s", p.name, what, p.state, p.LastOutput())
	if strings.Contains(p.log(), syscall.EADDRINUSE.Error()) {
		return fmt.Errorf("%w: %w", ErrPortTaken, err)
	}
	return err
}

// LastOutput quotes the end of a server's log.
func (p *Process) LastOutput() string { return logtail.QuoteServer(p.logPath, p.log()) }

func (p *Process) log() string { return logtail.Read(p.logPath, p.logOffset) }
