package cluster

import (
	"fmt"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// clientGrace is short, as every scenario waits for its instances to end.
const clientGrace = 2 * time.Second

// FaultProxy describes what stands before each instance of a client.
func FaultProxy() report.Component {
	return report.Component{Role: report.RoleFront, Name: "fault proxy"}
}

// ClientComponent describes the cell's client.
func ClientComponent(cell matrix.Cell) report.Component {
	return report.Component{Role: report.RoleClient, Name: cell.Client.Name}
}

// ValidateClient finds a mistake in the files that the cell's client names, if it has one.
func ValidateClient(cell matrix.Cell) (err error) {
	if cell.Client != nil {
		_, err = readClientFiles(cell.Client)
	}
	return err
}

// Client is the cell's program as scenarios take it. It runs on this machine, whatever the backend.
func Client(spec Spec) (scenarios.Client, error) {
	asked := spec.Cell.Client
	program, err := readClientFiles(asked)
	program.Resource, program.Restart, program.TempDir, program.LogDir = asked.Resource, asked.Restart, spec.StateDir, spec.LogDir
	program.Run = child.Shell{Line: asked.Run, Dir: asked.Dir, StateDir: spec.StateDir, Grace: clientGrace, KillCause: scenarios.ErrKilled}.Run
	if asked.Verify != "" {
		program.Verify = child.Shell{Line: asked.Verify, Dir: asked.Dir, StateDir: spec.StateDir, Grace: clientGrace}.Run
	}
	return program, err
}

// readClientFiles reads the objects that the cell names.
func readClientFiles(asked *matrix.Client) (program scenarios.Client, err error) {
	if asked.Sample != "" {
		if program.Samples, err = ReadObjects(asked.Dir, asked.Sample); err != nil {
			return program, fmt.Errorf("the client's sample: %w", err)
		}
	}
	for _, path := range asked.Apply {
		read, err := ReadObjects(asked.Dir, path)
		if err != nil {
			return program, fmt.Errorf("what the client has to apply: %w", err)
		}
		program.Apply = append(program.Apply, read...)
	}
	if asked.Workload != "" {
		if program.Workload, err = readWorkload(asked.Dir, asked.Workload); err != nil {
			return program, fmt.Errorf("the client's workload: %w", err)
		}
	}
	return program, nil
}
