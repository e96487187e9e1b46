package e2e

import (
	"fmt"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/e2e/internal/kind"
	"github.com/watchmatrix/watchmatrix/e2e/internal/process"
)

// Backend says how a cell's servers run. The zero value means Auto.
type Backend string

// The backends.
const (
	// Auto is Kind where that can run the cell, and otherwise Process.
	Auto Backend = "auto"
	// Kind runs a kind cluster under Docker or Podman.
	Kind Backend = "kind"
	// Process runs etcd and the API server as child processes on loopback.
	Process Backend = "process"
)

// ParseBackend reads a backend's name, in either letter case. The empty name is Auto.
func ParseBackend(name string) (Backend, error) {
	switch backend := Backend(strings.ToLower(strings.TrimSpace(name))); backend {
	case "":
		return Auto, nil
	case Auto, Kind, Process:
		return backend, nil
	default:
		return "", fmt.Errorf("unknown backend %q: want %s, %s or %s", name, Auto, Kind, Process)
	}
}

// driver is the implementation of Kind or Process.
func (b Backend) driver() cluster.Backend {
	if b == Kind {
		return kind.Backend{}
	}
	return process.Backend{}
}
