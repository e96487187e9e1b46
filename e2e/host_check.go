package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/kind"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// Finding is one thing about this machine that bears on a run.
type Finding struct {
	Topic, State string
	// Fix is set if the state is a problem.
	Fix string
	// Blocks says that the cells cannot run until it is fixed.
	Blocks bool
}

// Check says which backend Auto would take for the cells, and what could get in its way.
// It starts, pulls and builds nothing.
func (h Host) Check(ctx context.Context, cells []matrix.Cell, store *binaries.Store) ([]Finding, error) {
	findings, onProcess := backendFindings(cells, func(cell matrix.Cell) (Backend, string) { return h.predict(ctx, cell, store) })
	findings = slices.Concat(findings, h.engineFindings(), inotifyFindings(h.root, h.engineErr == nil), cacheFindings(store, onProcess))
	return findings, context.Cause(ctx)
}

// predict is the choice of Resolve, without the pulls.
func (h Host) predict(ctx context.Context, cell matrix.Cell, store *binaries.Store) (backend Backend, reason string) {
	if h.engineErr != nil {
		return Process, kind.ErrNoEngine.Error()
	}
	if err := cmp.Or(h.facts.Validate(), againstKind(cell)); err != nil {
		return Process, err.Error()
	}
	switch missing, err := h.engine.MissingImages(ctx, cell, store); {
	case err != nil:
		return Process, err.Error()
	case len(missing) > 0:
		return Kind, fmt.Sprintf("%s answers; process if the images cannot be pulled", h.engine)
	default:
		return Kind, fmt.Sprintf("%s answers and has the images", h.engine)
	}
}

// backendFindings tells each choice once, with the number of cells that it is for.
func backendFindings(cells []matrix.Cell, choose func(matrix.Cell) (Backend, string)) (findings []Finding, onProcess []matrix.Cell) {
	var choices []string
	count := map[string]int{}
	for _, cell := range cells {
		backend, reason := choose(cell)
		if backend == Process {
			onProcess = append(onProcess, cell)
		}
		choice := fmt.Sprintf("auto takes %s: %s", backend, reason)
		if count[choice]++; !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	for _, choice := range choices {
		if len(choices) > 1 {
			choice = fmt.Sprintf("for %d of %d cells, %s", count[choice], len(cells), choice)
		}
		findings = append(findings, Finding{Topic: "backend", State: choice})
	}
	return findings, onProcess
}

func (h Host) engineFindings() []Finding {
	engine, facts := h.engine, h.facts
	if h.engineErr != nil {
		return []Finding{{Topic: "engine", State: h.engineErr.Error(),
			Fix: "for the kind backend, install and start Docker or Podman; the process backend needs neither"}}
	}
	if h.factsErr != nil {
		return []Finding{{Topic: "engine", State: h.factsErr.Error(), Fix: fmt.Sprintf("make \"%s info\" work", engine)}}
	}
	described := []string{string(engine) + " " + facts.Version}
	if facts.Rootless {
		described = append(described, "rootless")
	}
	findings := []Finding{{Topic: "engine", State: strings.Join(described, ", ")}, cgroupFinding(facts)}
	// The folder of an engine in a virtual machine is not to be seen from here.
	if _, err := os.Stat(facts.DataDir); err == nil {
		findings = append(findings, diskFinding(facts.DataDir, fmt.Sprintf("free some space, for example with \"%s system prune\"", engine)))
	}
	return findings
}

func cgroupFinding(facts kind.Facts) Finding {
	switch {
	case facts.CgroupV1 && facts.Rootless:
		return Finding{Topic: "cgroups", State: "v1, on which a rootless engine cannot run kind",
			Fix: "boot with systemd.unified_cgroup_hierarchy=1, or pass --backend process"}
	case facts.Validate() != nil:
		return Finding{Topic: "cgroups", State: "v2, but " + facts.Validate().Error(),
			Fix: "set Delegate=yes for systemd's user@.service, or pass --backend process"}
	case facts.CgroupV1:
		return Finding{Topic: "cgroups", State: "v1, which each node's kubelet is told to accept"}
	default:
		return Finding{Topic: "cgroups", State: "v2"}
	}
}
