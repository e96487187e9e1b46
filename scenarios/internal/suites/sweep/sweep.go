// Package sweep tests a live cluster by reading alone.
package sweep

import (
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		// A faulty API server changes what the others can show.
		replicas(),
		progress(),
		cache(),
		resource(),
	}
}

func replicas() suite.Scenario {
	return suite.Scenario{
		ID:      "sweep/replicas",
		Promise: "Every API server behind the address serves the watches of a built-in type, on each of several connections.",
		Needs:   []suite.Capability{suite.Live},
		Scope:   suite.Cluster,
		Reach:   suite.EachConnection,
		Run:     func(t *suite.T) { probeCollection(t.T, t.QuietCollections(1)[0], "") },
	}
}

func resource() suite.Scenario {
	return suite.Scenario{
		ID:      "sweep/resource",
		Promise: "The resource streams a list or says that it offers none, and its plain watches start, repeat nothing and report an expired resourceVersion.",
		Needs:   []suite.Capability{suite.Live},
		Scope:   suite.EachResource,
		Reach:   suite.EachServer,
		Run: func(t *suite.T) {
			subject := t.Subject()
			if t.Known.ProxyBuffers.Load() && t.Target.Live != nil {
				t.Skipf("the reverse proxy holds back every watch, whatever its resource; fix that first")
			}
			if t.Known.SomeServersFail.Load() {
				t.Skipf("the load balancer sends some requests to a faulty API server, whatever their resource; fix that first")
			}
			collection := wire.Collection{Client: t.Known.SharedPace(t.Client), Resource: subject.Resource, Kind: subject.Kind, ByCluster: t.Client.IsWildcard()}
			probeCollection(t.T, collection, t.ReadableNamespace(t.Context(), collection, subject))
		},
	}
}
