package scenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/fixture"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/forecast"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Permissions are what scenarios need in a live cluster, beyond the resources that the user names.
type Permissions struct {
	// Watch and Get are the types to list and watch, and to get, in all namespaces.
	Watch, Get []schema.GroupResource
	// Write are the types to write, in the namespaces that an administrator has prepared.
	Write []schema.GroupResource
	// CRD is for that administrator to install. It is nil if nothing is written.
	CRD *unstructured.Unstructured
}

// PermissionsFor covers these scenarios, and the diagnosis of their failures.
func PermissionsFor(list []Scenario) Permissions {
	namespaces, apiServices := schema.ParseGroupResource("namespaces"), schema.ParseGroupResource("apiservices.apiregistration.k8s.io")
	p := Permissions{
		Watch: []schema.GroupResource{namespaces, apiserver.PriorityClasses().Resource.GroupResource(), apiServices},
		Get:   []schema.GroupResource{namespaces, apiServices},
	}
	for _, quiet := range suite.QuietTypes() {
		p.Watch = append(p.Watch, quiet.GroupResource())
	}
	if slices.ContainsFunc(list, func(s Scenario) bool { return s.Requires(suite.Write) }) {
		p.CRD = fixture.Installed()
		p.Write = []schema.GroupResource{{Resource: "configmaps"}, {Resource: "serviceaccounts"}, schema.ParseGroupResource(p.CRD.GetName())}
		p.Watch = append(p.Watch, p.Write...)
	}
	return p
}

// Forecast is what RunAll has found that an upgrade to Live.UpgradeTo will do, or nil if it did not get that far.
func (s *Session) Forecast() *report.Forecast { return s.forecast }

func (s *Session) makeForecast(ctx context.Context, results []report.Result) {
	if live := s.env.Target.Live; live == nil || live.UpgradeTo == nil || s.forecast != nil || ctx.Err() != nil {
		return
	}
	if all, err := s.env.Resources(ctx); err == nil {
		s.forecast = new(forecast.Make(ctx, s.env, s.wantedVersions(all), results))
	}
}

func (s *Session) logf(format string, args ...any) {
	if log := s.env.Target.Live.Log; log != nil {
		log(format, args...)
	}
}

// announceWrites says once, before the first write, all that may be created.
func (s *Session) announceWrites() {
	if s.announced {
		return
	}
	s.announced = true
	s.logf("--write creates the following, and removes it afterwards:")
	fixtures := s.env.Fixtures
	if given := fixtures.Given(); len(given) > 0 {
		s.logf("  no namespace and no CRD: it uses the namespaces %s, and %s", strings.Join(given, ", "), fixtures.CRDName(fixture.Common))
	} else {
		s.logf("  CustomResourceDefinition %s", fixtures.CRDName(fixture.Common))
		for number := range suite.Namespaces + 1 {
			s.logf("  Namespace %s", fixtures.NamespaceName(number))
		}
	}
	s.logf("  objects of that CRD, ConfigMaps and at most one ServiceAccount a scenario, all labelled %s=%s", wire.RunLabel, fixtures.Run)
	for _, resource := range s.env.Known.Chosen {
		s.logf("  %s, with the same label", resource.Name)
	}
}

// wroteNothing is an error if every scenario that writes was skipped in a live cluster. The sweep alone would
// otherwise pass a cluster that only writing shows to be faulty.
func (s *Session) wroteNothing(list []Scenario, results []report.Result) error {
	if s.env.Target.Live == nil {
		return nil
	}
	var last error
	for _, result := range results {
		writes := slices.ContainsFunc(list, func(s Scenario) bool { return s.ID == result.Scenario && s.Requires(suite.Write) })
		switch {
		case writes && result.Outcome != report.Skip:
			return nil
		case writes:
			last = fmt.Errorf("--write could write nothing: %s", result.Message)
		// Nothing is written on caches that differ from the store, and that failure is the verdict.
		case result.Violation == violation.RevisionWentBack, result.Violation == violation.CacheDiverged:
			return nil
		}
	}
	return last
}
