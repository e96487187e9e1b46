package locate

import (
	"context"
	"sync"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// failureClass is what failures share that have their fault in the same component.
type failureClass struct {
	violation report.Violation
	origin    apiserver.Origin
	// apiService is set unless the type is built in, as each other API may have a fault of its own.
	apiService string
}

// locateLive repeats a failure in a live cluster under other conditions, unless its cause has settled the component at fault.
func (l *Locator) locateLive(ctx context.Context, env suite.Env, scenario suite.Scenario, result *report.Result) {
	switch {
	case result.Outcome != report.Fail:
	case diagnosis.BufferingCanCause(result.Violation) && l.proxyBuffers(ctx, env):
		diagnosis.Explain(result, diagnosis.FrontCause(violation.HeldBack))
		result.Notes = append(result.Notes, "a short watch of a built-in type delivered nothing until it ended, which no API server does")
	case result.Violation == violation.IdleCut:
		// No API server ends a watch before its time.
		diagnosis.Explain(result, diagnosis.FrontCause(violation.IdleCut))
	case diagnosis.NeedsComparing(*result):
		class := classify(ctx, env, scenario, *result)
		if env.Target.Direct != nil {
			l.compareDirect(ctx, env, scenario, result)
		}
		compare, _ := l.comparisons.LoadOrStore(class, sync.OnceValue(func() diagnosis.Comparison { return l.compare(ctx, env, scenario, class.origin) }))
		diagnosis.LocateByComparison(result, compare.(func() diagnosis.Comparison)())
	}
}

func classify(ctx context.Context, env suite.Env, scenario suite.Scenario, result report.Result) failureClass {
	class := failureClass{violation: result.Violation, origin: apiserver.BuiltIn}
	if result.Resource != "" {
		class.origin = apiserver.OriginOf(ctx, env.Client, env.Target.Subject.Resource.GroupVersion())
	} else if scenario.Requires(suite.Write) {
		class.origin = apiserver.Custom
	}
	if class.origin != apiserver.BuiltIn {
		class.apiService = result.APIService
	}
	return class
}

func (l *Locator) compare(ctx context.Context, env suite.Env, scenario suite.Scenario, origin apiserver.Origin) diagnosis.Comparison {
	// A fault that shows only now and then may spare any one try, so a pass counts only if the usual connection then fails again.
	confirmed := func(outcome report.Outcome) report.Outcome {
		if outcome == report.Pass && env.Run(ctx, scenario).Outcome != report.Fail {
			return ""
		}
		return outcome
	}
	by := func(options wire.ConnectionOptions) report.Outcome {
		client, err := env.Client.NewConnection(options)
		if err != nil {
			return ""
		}
		return confirmed(env.Via(client).Run(ctx, scenario).Outcome)
	}
	c := diagnosis.Comparison{Origin: origin}
	if origin != apiserver.BuiltIn {
		c.OnBuiltIn = confirmed(onBuiltIn(ctx, env, scenario))
	}
	// Where there are several API servers, another connection may pass for having reached another.
	if c.OnBuiltIn != report.Pass && env.Replicas(ctx).Count() == 1 && !l.hiddenReplicas.Load() {
		if c.Uncompressed = by(wire.ConnectionOptions{Uncompressed: true}); c.Uncompressed != report.Pass && env.Client.UsedHTTP2() {
			c.OverHTTP1 = by(wire.ConnectionOptions{HTTP1: true})
		}
	}
	return c
}

// onBuiltIn runs the scenario on a type that kube-apiserver serves from its own code.
func onBuiltIn(ctx context.Context, env suite.Env, scenario suite.Scenario) report.Outcome {
	// A scenario that only reads needs an object, to compare what becomes of events.
	builtIn := apiserver.PriorityClasses()
	if scenario.Requires(suite.Write) {
		builtIn = target.Subject{Resource: suite.ConfigMaps().Resource, Kind: suite.ConfigMaps().Kind}
	}
	result := env.With(builtIn).Run(ctx, scenario)
	if result.Resource == "" {
		return "" // it takes no other type
	}
	return result.Outcome
}
