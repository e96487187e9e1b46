package kind

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Facts are what an engine says of the machine that it runs containers on, which may be a virtual one.
type Facts struct {
	Version  string
	CgroupV1 bool
	Rootless bool
	// DataDir holds images and volumes.
	DataDir string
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
		ServerVersion, CgroupVersion, DockerRootDir string
		SecurityOptions                             []string
		// Podman's.
		Version struct{ Version string }
		Store   struct{ GraphRoot string }
		Host    struct {
			CgroupVersion string
			Security      struct{ Rootless bool }
		}
	}
	if err := json.Unmarshal([]byte(output), &info); err != nil {
		return Facts{}, fmt.Errorf("reading %s info: %w", e, err)
	}
	return Facts{
		Version:  cmp.Or(info.ServerVersion, info.Version.Version),
		CgroupV1: strings.HasSuffix(cmp.Or(info.CgroupVersion, info.Host.CgroupVersion), "1"),
		Rootless: info.Host.Security.Rootless || slices.Contains(info.SecurityOptions, "name=rootless"),
		DataDir:  cmp.Or(info.DockerRootDir, info.Store.GraphRoot),
	}, nil
}
