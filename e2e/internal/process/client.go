package process

import (
	"context"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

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
		return perScenario{below, cluster.FaultProxy()}, nil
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
		settings: []report.Setting{"clients", "clients.workload"},
		validate: cluster.ValidateClient,
		prepare: func(ctx context.Context, spec cluster.Spec) (err error) {
			if needsGarbageCollector(spec.Cell) {
				_, err = controllerManagerProgram(ctx, spec)
			}
			return err
		},
		start: startClient,
	}
}

func startClient(_ context.Context, env *environment, below endpoint) (component, error) {
	program, err := cluster.Client(env.spec)
	if needsGarbageCollector(env.spec.Cell) {
		program.StartGarbageCollector = (&controllerManager{server: server{environment: env, name: "kube-controller-manager"}}).start
	}
	return &client{perScenario{below, cluster.ClientComponent(env.spec.Cell)}, program}, err
}

func (c *client) addCapabilities(target *scenarios.Target) { target.Client = &c.program }
