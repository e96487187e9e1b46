package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// lazyGC trades memory for CPU, which is what limits cells side by side. The caller's own GOGC wins.
const lazyGC = "GOGC=300"

// Supervisor starts the servers of one cluster, notices their deaths, and ends them.
type Supervisor struct {
	// StateDir holds a record of each server, by which Sweep ends it.
	StateDir string
	LogDir   string
	// Detach lets the servers outlive this process.
	Detach bool

	mu        sync.Mutex
	servers   []*Process
	nested    []*Supervisor
	unwatched bool
}

// Nested gives a supervisor whose servers can be ended by themselves. They count as this one's too.
func (s *Supervisor) Nested() *Supervisor { return s.nest(false) }

// Unwatched is Nested for servers whose deaths are left to its own Health.
func (s *Supervisor) Unwatched() *Supervisor { return s.nest(true) }

func (s *Supervisor) nest(unwatched bool) *Supervisor {
	nested := &Supervisor{StateDir: s.StateDir, LogDir: s.LogDir, unwatched: unwatched}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nested = append(s.nested, nested)
	return nested
}

// Start starts a server and does not wait for it.
func (s *Supervisor) Start(command Command) (*Process, error) {
	log, offset, err := openLog(filepath.Join(s.LogDir, command.Name+".log"))
	if err != nil {
		return nil, fmt.Errorf("starting %s: opening its log: %w", command.Name, err)
	}
	defer log.Close()

	command.Env = slices.Concat([]string{lazyGC}, slices.DeleteFunc(os.Environ(), configuresServers), command.Env)
	p, err := start(command, s.StateDir, s.Detach, log, log)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", command.Name, err)
	}
	p.logPath, p.logOffset = log.Name(), offset

	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = append(s.servers, p)
	return p, nil
}

func openLog(path string) (log *os.File, end int64, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, 0, err
	}
	if log, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err != nil {
		return nil, 0, err
	}
	if end, err = log.Seek(0, io.SeekEnd); err != nil {
		log.Close()
	}
	return log, end, err
}

// configuresServers finds variables that would make a cell differ from its definition unseen.
func configuresServers(variable string) bool {
	return strings.HasPrefix(variable, "ETCD_") || strings.HasPrefix(variable, "KINE_") || strings.HasPrefix(variable, "KUBE_")
}

// Health names each server that ended without being told to, with its last log lines.
func (s *Supervisor) Health() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var deaths []error
	for _, p := range s.servers {
		if p.hasExited() && !p.awaited.Load() && !p.expected.Load() {
			deaths = append(deaths, p.death("died"))
		}
	}
	for _, nested := range s.nested {
		if !nested.unwatched {
			deaths = append(deaths, nested.Health())
		}
	}
	return errors.Join(deaths...)
}

// Kill ends every server, the last started first, and returns when they are gone.
func (s *Supervisor) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, nested := range s.nested {
		nested.Kill()
	}
	for _, p := range slices.Backward(s.servers) {
		p.Kill()
	}
	s.servers, s.nested = nil, nil
}
