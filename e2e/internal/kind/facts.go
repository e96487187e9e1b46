package kind

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Facts are what an engine says of the machine that it runs containers on, which may be a virtual one.
type Facts struct {
	Version  string
	CgroupV1 bool
	Rootless bool
	// Delegated says that containers can be given limits on memory, processes and processor time.
	Delegated bool
	// DataDir holds images and volumes.
	DataDir string
	// Memory is in bytes.
	Memory int64
	Cores  int
}

// Validate is why kind would not use the engine, or nil.
func (f Facts) Validate() error {
	switch {
	case f.Rootless && f.CgroupV1:
		return errors.New("a rootless engine cannot run kind on cgroup v1")
	case f.Rootless && !f.Delegated:
		return errors.New("a rootless engine cannot run kind until systemd delegates the cpu, memory and pids controllers to it")
	}
	return nil
}

// Validate is that of the engine's facts. An engine that gives none is left for kind to judge.
func (e Engine) Validate(ctx context.Context) error {
	facts, _ := e.Facts(ctx)
	return facts.Validate()
}

// Facts asks the engine.
func (e Engine) Facts(ctx context.Context) (Facts, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("no answer in %s", answerTimeout))
	defer cancel()
	output, err := e.Run(ctx, "info", "--format", "{{json .}}")
	if err != nil {
		return Facts{}, err
	}
	var info struct {
		// Docker's fields.
		ServerVersion, CgroupVersion, CgroupDriver, DockerRootDir string
		SecurityOptions                                           []string
		MemoryLimit, PidsLimit, CPUShares                         bool
		MemTotal                                                  int64
		NCPU                                                      int
		// Podman's.
		Version struct{ Version string }
		Store   struct{ GraphRoot string }
		Host    struct {
			CgroupVersion     string
			CgroupControllers []string
			MemTotal          int64
			CPUs              int
			Security          struct{ Rootless bool }
		}
	}
	if err := json.Unmarshal([]byte(output), &info); err != nil {
		return Facts{}, fmt.Errorf("reading %s info: %w", e, err)
	}
	// Docker's three answers mean nothing without a driver. Podman names its controllers from version 4.
	byDocker := info.CgroupDriver != "none" && info.MemoryLimit && info.PidsLimit && info.CPUShares
	byPodman := strings.HasPrefix(info.Version.Version, "3.") || sets.New(info.Host.CgroupControllers...).HasAll("cpu", "memory", "pids")
	return Facts{
		Delegated: byDocker || byPodman,
		Memory:    cmp.Or(info.MemTotal, info.Host.MemTotal),
		Cores:     cmp.Or(info.NCPU, info.Host.CPUs),
		Version:   cmp.Or(info.ServerVersion, info.Version.Version),
		CgroupV1:  strings.HasSuffix(cmp.Or(info.CgroupVersion, info.Host.CgroupVersion), "1"),
		Rootless:  info.Host.Security.Rootless || slices.Contains(info.SecurityOptions, "name=rootless"),
		DataDir:   cmp.Or(info.DockerRootDir, info.Store.GraphRoot),
	}, nil
}
