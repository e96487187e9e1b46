package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/internal/objects"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// clientGrace is short, as every scenario waits for its instances to end.
const clientGrace = 2 * time.Second

func hasClient(cell matrix.Cell) bool { return cell.Client != nil }

// perScenario is a component of which each scenario starts instances of its own, so that it can break them without
// touching the others. The stack only says where they stand.
type perScenario struct {
	below endpoint
	is    report.Component
}

func (p perScenario) endpoint() endpoint         { return p.below }
func (p perScenario) describe() report.Component { return p.is }
func (perScenario) stop()                        {}

func faultProxyDefinition() definition {
	return definition{wanted: hasClient, start: func(_ context.Context, _ *environment, below endpoint) (component, error) {
		return perScenario{below, report.Component{Role: report.RoleFront, Name: "fault proxy"}}, nil
	}}
}

// client is the user's program.
type client struct {
	perScenario
	program scenarios.Client
}

func clientDefinition() definition {
	return definition{
		wanted:   hasClient,
		settings: []report.Setting{"clients"},
		validate: func(cell matrix.Cell) error {
			_, err := readClientFiles(cell.Client)
			return err
		},
		start: startClient,
	}
}

func startClient(_ context.Context, env *environment, below endpoint) (component, error) {
	asked := env.spec.Cell.Client
	program, err := readClientFiles(asked)
	program.Resource, program.Restart, program.TempDir, program.LogDir = asked.Resource, asked.Restart, env.dir, env.spec.LogDir
	program.Run = child.Shell{Line: asked.Run, Dir: asked.Dir, StateDir: env.dir, Grace: clientGrace}.Run
	if asked.Verify != "" {
		program.Verify = child.Shell{Line: asked.Verify, Dir: asked.Dir, StateDir: env.dir, Grace: clientGrace}.Run
	}
	return &client{perScenario{below, report.Component{Role: report.RoleClient, Name: asked.Name}}, program}, err
}

func (c *client) addCapabilities(target *scenarios.Target) { target.Client = &c.program }

// readClientFiles reads the objects that the cell names.
func readClientFiles(asked *matrix.Client) (program scenarios.Client, err error) {
	if asked == nil {
		return program, nil
	}
	if asked.Sample != "" {
		if program.Samples, err = readObjects(asked.Dir, asked.Sample); err != nil {
			return program, fmt.Errorf("the client's sample: %w", err)
		}
	}
	for _, path := range asked.Apply {
		read, err := readObjects(asked.Dir, path)
		if err != nil {
			return program, fmt.Errorf("what the client has to apply: %w", err)
		}
		program.Apply = append(program.Apply, read...)
	}
	return program, nil
}

// readObjects reads a file, or a folder's files as kubectl does.
func readObjects(dir, path string) (all []*unstructured.Unstructured, err error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return objects.Read(path)
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a pipe or a device, and has to be read more than once: save it as a file", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			continue
		}
		read, err := objects.Read(filepath.Join(path, entry.Name()))
		if err != nil {
			return nil, err
		}
		all = append(all, read...)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("the folder %s has no .yaml, .yml or .json file", path)
	}
	return all, nil
}
