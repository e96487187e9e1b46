package scenarios

import (
	"context"
	"errors"
	"fmt"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/fixture"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Session runs scenarios on one target, one after another: some need their type to be quiet.
type Session struct {
	target   Target
	client   *wire.Client
	clock    *control.Clock
	fixtures *fixture.Set
}

// Open checks that the target answers. Nothing is written until a scenario needs it.
func Open(ctx context.Context, target Target) (*Session, error) {
	if target.Config == nil {
		return nil, errors.New("the target has no Config")
	}
	client, err := wire.NewClient(target.Config)
	if err != nil {
		return nil, err
	}
	s := &Session{target: target, client: client, clock: control.NewClock(client.Ping), fixtures: fixture.New(client)}
	if err := s.clock.Ping(ctx); err != nil {
		return nil, fmt.Errorf("reaching the API server: %w", err)
	}
	return s, nil
}

// Creates says, a line each, what the scenarios that are not slow may create.
func (s *Session) Creates() []string {
	lines := []string{"CustomResourceDefinition " + s.fixtures.CRDName()}
	for number := range placeCount + 1 {
		lines = append(lines, "Namespace "+s.fixtures.NamespaceName(number))
	}
	kinds := fixture.Kind + " and ConfigMap"
	if subject := s.target.Subject; subject != nil && subject.Resource == configMaps().Resource {
		kinds = fixture.Kind + ", ConfigMap and ServiceAccount"
	} else if subject != nil {
		kinds = subject.Kind + ", " + kinds
	}
	return append(lines, fmt.Sprintf("%s objects labelled %s=%s", kinds, wire.RunLabel, s.fixtures.Run))
}

// Run runs one scenario. A failure comes with its evidence, its cause and its fix.
func (s *Session) Run(ctx context.Context, scenario Scenario) report.Result {
	result := trial.Run(ctx, s.clock, func(t *trial.T) {
		if scenario.run == nil {
			t.Errorf("the scenario is not from the catalogue")
		}
		scenario.run(newStage(t, s))
	})
	result.Scenario = scenario.ID
	return result
}

// Close removes all that the session created. Give it a context that has not ended.
func (s *Session) Close(ctx context.Context) error { return s.fixtures.Remove(ctx) }
