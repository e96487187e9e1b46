package e2e

import (
	"context"
	"io/fs"
	"math"
	"os"

	"github.com/watchmatrix/watchmatrix/e2e/internal/kind"
)

// inotifyPerNode is how many inotify instances are set aside for a node. Its kubelet fails when none is left.
const inotifyPerNode = 32

// Host is the machine that cells would run on, with its container engine.
type Host struct {
	root   fs.FS
	engine kind.Engine
	// facts are zero where the engine gives none, and then set no limit.
	facts               kind.Facts
	engineErr, factsErr error
}

// InspectHost asks the container engine, if there is one. It starts, pulls and builds nothing.
func InspectHost(ctx context.Context) Host {
	h := Host{root: os.DirFS("/")}
	if h.engine, h.engineErr = kind.FindEngine(ctx); h.engineErr == nil {
		h.facts, h.factsErr = h.engine.Facts(ctx)
	}
	return h
}

// MaxNodes is how many kind cells, each of that many bytes, the engine has room for. It may run in a virtual machine
// that is smaller than this one. The answer is at least one.
func (h Host) MaxNodes(memoryEach int64) int {
	nodes := math.MaxInt
	if h.facts.Memory > 0 && h.facts.Cores > 0 {
		nodes = min(int(h.facts.Memory/max(memoryEach, 1)), h.facts.Cores)
	}
	if instances, err := inotifyLimit(h.root, "max_user_instances"); err == nil {
		nodes = min(nodes, instances/inotifyPerNode)
	}
	return max(nodes, 1)
}
