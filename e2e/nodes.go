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

// NodesAtOnce is how many kind cells, each of that many bytes, the engine has room for. It may run in a virtual machine
// that is smaller than this one. The answer is at least one.
func NodesAtOnce(ctx context.Context, memoryEach int64) int {
	var facts kind.Facts
	if engine, err := kind.FindEngine(ctx); err == nil {
		facts, _ = engine.Facts(ctx) // What it does not say sets no limit.
	}
	return nodesAtOnce(facts, os.DirFS("/"), memoryEach)
}

func nodesAtOnce(facts kind.Facts, root fs.FS, memoryEach int64) int {
	nodes := math.MaxInt
	if facts.Memory > 0 && facts.Cores > 0 {
		nodes = min(int(facts.Memory/max(memoryEach, 1)), facts.Cores)
	}
	if instances, err := inotifyLimit(root, "max_user_instances"); err == nil {
		nodes = min(nodes, instances/inotifyPerNode)
	}
	return max(nodes, 1)
}
