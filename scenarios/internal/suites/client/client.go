// Package client tests a program that watches, by breaking the connection between it and the API server.
package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/rig"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// clientScenario breaks the way between a program and the server.
type clientScenario struct {
	name, promise string
	// sound is what a sound client does.
	sound string
	// optIn scenarios run only when they are asked for.
	optIn, long bool
	// manners are the forms of the fault. Each gets a process of its own, as a client's backoff adds up.
	manners []func(*rig.Copy)
	// onReplica takes their place for a fault that needs an API server of its own.
	onReplica func(*rig.Copy, target.Replica)
}

func manners(each ...func(*rig.Copy)) []func(*rig.Copy) { return each }

func (c clientScenario) scenario() suite.Scenario {
	needs := []suite.Capability{suite.Write, suite.Program}
	if c.onReplica != nil {
		needs = append(needs, suite.Replicas)
	}
	return suite.Scenario{
		ID: report.ScenarioID("client/" + c.name), Promise: c.promise, Needs: needs,
		Cost: suite.WholeMachine, Scope: suite.ClientProgram, Background: true, OptIn: c.optIn, Run: c.run,
	}
}

func (c clientScenario) run(t *suite.T) {
	t.OnFailure(func(ctx context.Context, result *report.Result) {
		t.Diagnose(ctx, result)
		result.Remedy = "a sound client " + c.sound + "\n" + result.Remedy
	})
	bench, plan, steps := t.Program, rig.Plan{Long: c.long}, slices.Clone(c.manners)
	bench.Introduce(t.T)
	if c.onReplica != nil {
		replica, err := t.Target.Replicas.StartReplica(t.Context())
		t.Must(err, "starting an API server to restart")
		defer replica.Stop()
		plan.Server, steps = replica.Config(), manners(func(program *rig.Copy) { c.onReplica(program, replica) })
	}
	var copies []func()
	for i, manner := range steps {
		plan := plan
		plan.Name = fmt.Sprintf("%s-%d", c.name, i+1)
		copies = append(copies, func() { bench.With(t.T, plan, manner) })
	}
	t.Together(copies...)
}
