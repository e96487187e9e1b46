package process

import (
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// component is a running piece of the path that an event travels, from the store to the client.
type component interface {
	// endpoint is what the component above is started on. It stays the same if this one's program is replaced.
	endpoint() endpoint
	// describe says what the component is. The versions of etcd and the API server are left to be read from them.
	describe() report.Component
	// stop ends the component at once, whatever clients it has.
	stop()
}

// capable is a component that has more to offer to scenarios than its endpoint.
type capable interface {
	addCapabilities(*scenarios.Target)
}

// endpoint is where a component serves.
type endpoint struct {
	// ports has one for each member of a store.
	ports []child.Port
	// config connects as an administrator. Components below the API server have none.
	config *rest.Config
	// store, for an API server, has the ports of its store.
	store []child.Port
	// versionChecks counts how often the store was asked for its version, if it tells that.
	versionChecks func(context.Context) (int, error)
}

func (e endpoint) checksSoFar(ctx context.Context) (int, error) {
	if e.versionChecks == nil {
		return 0, nil
	}
	return e.versionChecks(ctx)
}

// movedTo is the endpoint of a component that passes a store's requests on.
func (e endpoint) movedTo(ports ...child.Port) endpoint {
	e.ports = ports
	return e
}

// definition says when and how a sort of component runs.
type definition struct {
	wanted func(matrix.Cell) bool
	// settings are those that the component honours. The backend refuses any that no component lists.
	settings []report.Setting
	// validate, if set, finds a mistake in those settings at planning.
	validate func(matrix.Cell) error
	// prepare gets the component's programs, if it has any of its own.
	prepare func(context.Context, cluster.Spec) error
	// start returns once the component serves. The lowest is given the zero endpoint.
	start func(ctx context.Context, env *environment, below endpoint) (component, error)
}

// definitions lists every sort of component, the lowest first.
func definitions() []definition {
	return []definition{
		etcdDefinition(),
		kineDefinition(),
		etcdProxyDefinition(),
		apiServerDefinition(),
		kcpDefinition(),
		apiServiceDefinition(),
		frontDefinition(),
		faultProxyDefinition(),
		clientDefinition(),
	}
}

func definitionsOf(cell matrix.Cell) []definition {
	return slices.DeleteFunc(definitions(), func(d definition) bool { return !d.wanted(cell) })
}

// stack is running components, each on the one before it.
type stack []component

// start starts a component for each definition. After an error, the stack holds those that run.
func (s *stack) start(ctx context.Context, env *environment, definitions ...definition) error {
	for _, d := range definitions {
		started, err := d.start(ctx, env, s.top())
		if err != nil {
			return err
		}
		*s = append(*s, started)
	}
	return nil
}

func (s stack) top() endpoint {
	if len(s) == 0 {
		return endpoint{}
	}
	return s[len(s)-1].endpoint()
}

// target goes through the top component. What a component offers takes the place of what those below it do.
func (s stack) target() scenarios.Target {
	target := scenarios.Target{Config: s.top().config}
	for _, c := range s {
		if c, ok := c.(capable); ok {
			c.addCapabilities(&target)
		}
	}
	return target
}

func (s stack) stop() {
	for _, c := range slices.Backward(s) {
		c.stop()
	}
}

// componentOf is the stack's lowest component of that type, or nil.
func componentOf[C component](s stack) (found C) {
	for _, c := range s {
		if found, ok := c.(C); ok {
			return found
		}
	}
	return found
}
