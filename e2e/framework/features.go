package framework

import (
	"context"
	"testing"
	"time"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"
	"sigs.k8s.io/e2e-framework/pkg/types"

	"github.com/watchmatrix/watchmatrix/e2e/internal/outcome"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const cleanupLimit = 3 * time.Minute

// Features gives a Feature for each suite of the list, labelled suite=NAME, with an assessment for each scenario.
// Each Feature removes what it created. Run them one after another, as some need their type to be quiet.
//
// target is called when a Feature starts. If it is nil, the target is the environment's own cluster.
func Features(list []scenarios.Scenario, target func() scenarios.Target) []types.Feature {
	var suites []string
	bySuite := map[string][]scenarios.Scenario{}
	for _, scenario := range list {
		if bySuite[scenario.Suite()] == nil {
			suites = append(suites, scenario.Suite())
		}
		bySuite[scenario.Suite()] = append(bySuite[scenario.Suite()], scenario)
	}
	all := make([]types.Feature, len(suites))
	for i, suite := range suites {
		all[i] = feature(suite, bySuite[suite], target)
	}
	return all
}

type sessionKey struct{}

func feature(suite string, list []scenarios.Scenario, target func() scenarios.Target) types.Feature {
	builder := features.New(suite).WithLabel("suite", suite)
	builder.Setup(func(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
		var on scenarios.Target
		if target != nil {
			on = target()
		} else {
			on.Config = config.Client().RESTConfig()
		}
		session, err := scenarios.Open(ctx, on)
		if err != nil {
			t.Fatal(err)
		}
		// Unlike a Teardown step, this also runs under --fail-fast.
		t.Cleanup(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
			defer cancel()
			if err := session.Close(ctx); err != nil {
				t.Error(err)
			}
		})
		return context.WithValue(ctx, sessionKey{}, session)
	})
	for _, scenario := range list {
		builder.AssessWithDescription(string(scenario.ID), scenario.Promise, func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			switch result := ctx.Value(sessionKey{}).(*scenarios.Session).Run(ctx, scenario); result.Outcome {
			case report.Pass:
			case report.Skip:
				t.Skip(result.Message)
			default:
				t.Error(outcome.Describe(result))
			}
			return ctx
		})
	}
	return builder.Feature()
}
