package suite

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientrun"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/fixture"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Env is a connection to a target, with all that the scenarios on it share. It is copied to vary the connection or the subject.
type Env struct {
	Target   target.Target
	Client   *wire.Client
	Clock    *clock.Clock
	Fixtures *fixture.Set
	Known    *Findings
	// Program is set if the target has a Client.
	Program *clientrun.Runner
	// Facts gives a diagnosis its further evidence.
	Facts func(context.Context, Env) diagnosis.Facts
	// Awaited is closed once no other scenario is left to run beside this one.
	Awaited <-chan struct{}

	// direct is set if the target has a Direct path.
	direct      *wire.Client
	directClock *clock.Clock
}

// Open checks that the target answers. Nothing is written until a scenario needs it.
func Open(ctx context.Context, on target.Target, facts func(context.Context, Env) diagnosis.Facts) (Env, error) {
	if on.Config == nil {
		return Env{}, errors.New("the target has no Config")
	}
	client, err := wire.NewClient(on.Config)
	if err != nil {
		return Env{}, err
	}
	alone := make(chan struct{})
	close(alone)
	e := Env{Target: on, Client: client, Clock: client.Clock(), Fixtures: fixture.New(client), Known: &Findings{}, Facts: facts, Awaited: alone}
	if on.Live != nil {
		client.LimitConnections()
	}
	if err := client.AwaitReachable(ctx); wire.Code(err) == http.StatusUnauthorized {
		return Env{}, fmt.Errorf("the API server refuses the credential, which may have expired: %w", err)
	} else if err != nil {
		return Env{}, fmt.Errorf("reaching the API server: %w", err)
	}
	if err := e.openDirect(ctx); err != nil {
		return Env{}, fmt.Errorf("the direct path to the API server: %w", err)
	}
	if on.Live != nil {
		e.Fixtures = fixture.New(client, e.writableNamespaces(ctx)...)
	}
	if on.APIService != nil {
		e.Target.Subject = &on.APIService.Subjects[0]
		for _, subject := range on.APIService.Subjects {
			e.Known.Chosen = append(e.Known.Chosen, apiserver.Resource{Name: subject.Resource.GroupResource().String(), Subject: subject})
		}
	}
	if on.Client != nil {
		e.Program = clientrun.NewRunner(*e.Target.Client, e.Target.Config, e.Client, e.Clock)
	}
	return e, nil
}

// openDirect makes sure that a live cluster's two paths lead to one cluster. It goes by the UID of a namespace, if the user may read that.
func (e *Env) openDirect(ctx context.Context) (err error) {
	if e.Target.Direct == nil {
		return nil
	}
	if e.direct, err = wire.NewClient(e.Target.Direct); err != nil {
		return err
	}
	if e.directClock = e.direct.Clock(); e.Target.Live == nil {
		return nil
	}
	e.direct.LimitConnections()
	if err := e.direct.AwaitReachable(ctx); err != nil {
		return err
	}
	var one, other metav1.PartialObjectMetadata
	request := wire.Request{Path: apiserver.Namespaces(e.Client).Path("default")}
	if errors.Join(e.Client.Do(ctx, request, &one), e.direct.Do(ctx, request, &other)) == nil && one.UID != other.UID {
		return errors.New("it leads to another cluster")
	}
	return nil
}

// Direct is the environment without its reverse proxy. The target must have a Direct path.
func (e Env) Direct() Env {
	e.Target.Config, e.Client, e.Clock = e.Target.Direct, e.direct, e.directClock
	return e
}

// Via is the environment on another connection.
func (e Env) Via(client *wire.Client) Env {
	e.Client = client
	return e
}

// With is the environment with another type to write and watch.
func (e Env) With(subject target.Subject) Env {
	e.Target.Subject = &subject
	return e
}

// Run gives the verdict on a scenario, with the cause and the fix of a failure.
func (e Env) Run(ctx context.Context, scenario Scenario) report.Result {
	var t *T
	result := trial.Run(ctx, e.Clock, func(attempt *trial.T) {
		t = e.newT(attempt)
		if scenario.Background && scenario.Cost == Waits {
			t.owner = fixture.Owner(strings.ReplaceAll(string(scenario.ID), "/", "-"))
		}
		if scenario.Run == nil {
			t.Errorf("the scenario is not from the catalogue")
		}
		for _, capability := range scenario.Needs {
			t.require(capability)
		}
		if scenario.Requires(Write) {
			t.Must(e.Client.AwaitFreeConnections(ctx), "waiting for the proxy to let go of earlier watches")
		}
		scenario.Run(t)
	})
	result.Scenario = scenario.ID
	if judged := result.Outcome == report.Pass || result.Outcome == report.Fail; judged && scenario.Scope == ClientProgram {
		e.Program.RecordCoverage(&result)
	} else if judged && scenario.Scope == Controller {
		result.Belief = report.BeliefCompared
	}
	if subject := e.Target.Subject; subject != nil && t.usedSubject.Load() {
		result.Resource, result.APIService = subject.Resource.GroupResource().String(), apiserver.APIServiceName(subject.Resource.GroupVersion())
		if result.Violation == violation.NoEndMarker && e.isOfAPIService(*subject) {
			e.Known.endlessStreams.Store(subject.Resource, true)
		}
	}
	return result
}

// isOfAPIService tells whether the user's aggregated API server serves the type.
func (e Env) isOfAPIService(subject target.Subject) bool {
	service := e.Target.APIService
	return service != nil && slices.ContainsFunc(service.Subjects, func(s target.Subject) bool { return s.Resource == subject.Resource })
}

// Probe runs a body that only gathers evidence, so that its failure needs no diagnosis.
func (e Env) Probe(ctx context.Context, body func(*T)) report.Result {
	return trial.Run(ctx, e.Clock, func(attempt *trial.T) { body(&T{T: attempt, Env: e}) })
}
