package clientrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
)

const (
	// nextWatchLimit is how soon after one watch a controller opens the next.
	nextWatchLimit = 1500 * time.Millisecond
	// printLimit is how soon a program prints an event, if it prints any.
	printLimit = time.Second
)

// Type is one that the program watches, and of which objects can be written.
type Type struct {
	objectTemplate
	// name is that of its object in the default workload.
	name string
	// printsEvents is set once any instance has printed one of it.
	printsEvents atomic.Bool
}

func (t *Type) String() string { return nameOf(t.resource) }

// Types are those under test, the main one first.
func (r *Runner) Types() []*Type { return r.types }

// drivenTypes are those that the default workload writes. The others are likely the controller's output.
func (r *Runner) drivenTypes() []*Type {
	return xslices.Filter(r.types, func(t *Type) bool { return r.rank(t.resource) == r.rank(r.types[0].resource) })
}

// rank is lowest for the type that is most likely the program's input.
func (r *Runner) rank(resource apiserver.Resource) int {
	switch {
	case r.sampleOf(resource) != nil:
		return 0
	case !scheme.Scheme.IsGroupRegistered(resource.Resource.Group):
		return 1
	}
	return 2
}

// chooseTypes takes every type that the program watches, or the one that the user has named.
func (r *Runner) chooseTypes(ctx context.Context, in *instance) error {
	watched, err := r.awaitWatches(ctx, in)
	if err != nil {
		return err
	}
	r.watchedAtStart = xslices.Map(watched, func(w apiserver.Resource) schema.GroupResource { return w.Resource.GroupResource() })
	main := slices.IndexFunc(watched, r.userMeans)
	switch {
	case len(watched) == 0:
		return fmt.Errorf("the program watches %s, which the server does not have: give its CRD with --apply", in.recorder.watchScopes()[0].resource.GroupResource())
	case main < 0 && r.program.Resource != "":
		return fmt.Errorf("the program does not watch %q: it watches %s", r.program.Resource, namesOf(watched))
	case main < 0:
		return fmt.Errorf("the program watches %s, and --sample holds no object of such a type in the version that it watches", namesOf(watched))
	}
	if err := r.addType(ctx, in, watched[main]); err != nil {
		return err
	}
	// With an object to work on, it may have begun further watches.
	all, err := r.resourcesOf(ctx, in.recorder.watchScopes())
	others := xslices.Filter(all, func(other apiserver.Resource) bool { return nameOf(other) != nameOf(watched[main]) })
	if len(others) > 0 && r.program.Resource != "" {
		r.notes, others = append(r.notes, fmt.Sprintf("judged on %s; its watches of %s were not", nameOf(watched[main]), namesOf(others))), nil
	}
	for _, other := range others {
		if refusal := r.addType(ctx, in, other); refusal != nil {
			r.leftOut = append(r.leftOut, fmt.Sprintf("its watch of %s got no fault: %v", nameOf(other), refusal))
		}
	}
	if len(r.types) > 1 {
		r.notes = append(r.notes, "its types under test are "+strings.Join(xslices.Map(r.types, (*Type).String), ", "))
	}
	// It may have installed CRDs that it only writes.
	return cmp.Or(err, context.Cause(ctx), r.cluster.refreshDiscovery(ctx))
}

// awaitWatches returns once the program has stopped opening watches, and has one that the user means.
func (r *Runner) awaitWatches(ctx context.Context, in *instance) (watched []apiserver.Resource, err error) {
	for deadline, seen := time.Now().Add(firstWatchLimit), 0; ; {
		more, _, err := r.load.wait(ctx, nextWatchLimit, func() bool { return len(in.recorder.watchScopes()) > seen })
		if more {
			scopes := in.recorder.watchScopes()
			seen = len(scopes)
			watched, err = r.resourcesOf(ctx, scopes)
		}
		if err != nil || time.Now().After(deadline) || !more && (slices.ContainsFunc(watched, r.userMeans) || in.exited()) {
			return watched, err
		}
	}
}

func (r *Runner) userMeans(resource apiserver.Resource) bool {
	if r.program.Resource != "" {
		return resource.Called(r.program.Resource)
	}
	return len(r.program.Samples) == 0 || r.sampleOf(resource) != nil
}

// sampleOf falls back on the workload's first object of the type.
func (r *Runner) sampleOf(resource apiserver.Resource) *unstructured.Unstructured {
	samples := slices.Clone(r.program.Samples)
	for _, step := range r.program.Workload {
		samples = append(samples, step.Apply...)
	}
	for _, sample := range samples {
		if sample.GroupVersionKind() == kindOf(resource) {
			return sample
		}
	}
	return nil
}

// resourcesOf gives one version of each type, by rank. A program may have installed its CRDs itself.
func (r *Runner) resourcesOf(ctx context.Context, scopes []watchScope) (resources []apiserver.Resource, err error) {
	for _, scope := range scopes {
		if _, known := r.cluster.resourceAt(scope.resource); !known {
			err = cmp.Or(err, r.cluster.refreshDiscovery(ctx))
		}
		resource, known := r.cluster.resourceAt(scope.resource)
		if known && !slices.ContainsFunc(resources, func(other apiserver.Resource) bool { return nameOf(other) == nameOf(resource) }) {
			resources = append(resources, resource)
		}
	}
	slices.SortFunc(resources, func(a, b apiserver.Resource) int {
		return cmp.Or(r.rank(a)-r.rank(b), strings.Compare(nameOf(a), nameOf(b)))
	})
	return resources, err
}

func namesOf(resources []apiserver.Resource) string {
	var names []string
	for _, resource := range resources {
		names = append(names, nameOf(resource))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// addType writes an object, which the program's selectors must show, and sees whether the program prints it.
func (r *Runner) addType(ctx context.Context, in *instance, resource apiserver.Resource) error {
	template, err := r.chooseTemplate(resource, in.recorder.watchScopes())
	if err != nil {
		return err
	}
	scope := template.scope
	if !resource.ClusterScoped && scope.namespace != "" {
		if err := r.cluster.ensureNamespace(ctx, scope.namespace, nil); err != nil {
			return err
		}
	}
	writer := newObjectWriter(template, in)
	// The program may delete it as an orphan before it is listed.
	in.writes.underWay.Lock()
	err = writer.createSelected(ctx, writer.prefix+"1")
	in.writes.underWay.Unlock()
	if err != nil {
		return err
	}
	added := &Type{objectTemplate: template, name: "sample"}
	if sample := r.sampleOf(resource); sample != nil && sample.GetName() != "" {
		added.name = sample.GetName()
	} else if len(r.types) > 0 {
		added.name += "-" + strings.ToLower(resource.Kind)
	}
	printed, _, err := r.load.wait(ctx, printLimit, func() bool { return in.output.cached() != nil })
	added.printsEvents.Store(printed)
	r.types = append(r.types, added)
	return err
}

// chooseTemplate makes objects for the watch of that type for which they are easiest to write.
func (r *Runner) chooseTemplate(resource apiserver.Resource, scopes []watchScope) (objectTemplate, error) {
	sample := r.sampleOf(resource)
	if sample == nil && len(r.program.Samples) > 0 && len(r.types) == 0 {
		return objectTemplate{}, fmt.Errorf("--sample holds no %s in %s, which is what the program watches", resource.Kind, resource.Resource.GroupVersion())
	}
	narrowness := func(s watchScope) int {
		return 4*min(1, len(s.fields)) + 2*min(1, len(s.namespace)) + min(1, len(s.labels))
	}
	scopes = slices.DeleteFunc(scopes, func(s watchScope) bool { return s.resource != resource.Resource })
	return newObjectTemplate(resource, slices.MinFunc(scopes, func(a, b watchScope) int { return narrowness(a) - narrowness(b) }), sample)
}
