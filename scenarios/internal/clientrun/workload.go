package clientrun

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// step is a step of the workload.
type step struct {
	target.Step
	// deletesAll deletes what the earlier steps have made.
	deletesAll bool
}

// workload is the user's or the default one, followed by the steps that delete what it made and apply its first again.
func (r *Replay) workload() (steps []step) {
	given := r.runner.program.Workload
	if len(given) == 0 {
		given = r.defaultSteps()
	}
	for _, s := range given {
		steps = append(steps, step{Step: s})
	}
	again := given[0]
	again.Name, again.Delete = again.Name+", again", nil
	return append(steps, step{Step: target.Step{Name: "delete what the steps made"}, deletesAll: true}, step{Step: again})
}

// defaultSteps create the samples and update them. The server is asked which update it takes.
func (r *Replay) defaultSteps() []target.Step {
	create, update := target.Step{Name: "create the sample"}, target.Step{Name: "update the sample"}
	var changes []string
	for _, driven := range r.runner.drivenTypes() {
		writer, object := objectWriter{template: driven.objectTemplate}, driven.object.DeepCopy()
		if object.SetName(driven.name); !driven.resource.ClusterScoped {
			object.SetNamespace(driven.scope.namespace)
		}
		patch := &unstructured.Unstructured{}
		patch.SetGroupVersionKind(object.GroupVersionKind())
		patch.SetNamespace(object.GetNamespace())
		patch.SetName(object.GetName())
		writer.stamp(object, 0)
		writer.stamp(patch, 0)
		stored, err := r.apply(object)
		r.Must(err, "creating the sample")
		if change := changeOneField(r.Context(), r.runner.cluster.collection(driven.resource, stored.GetNamespace()), stored, patch); change != "" {
			changes = append(changes, change)
		}
		create.Apply, update.Apply = append(create.Apply, object), append(update.Apply, patch)
	}
	if len(changes) > 0 {
		update.Name += "'s " + strings.Join(changes, " and ")
	} else if len(r.runner.program.Samples) > 0 {
		r.Notef("the server takes no change of a number or a string in the sample's spec, so the update changes an annotation; give your own steps with --workload")
	}
	return []target.Step{create, update}
}

// changeOneField adds to the patch the first change of the object that the server takes, and gives its path.
func changeOneField(ctx context.Context, in wire.Collection, object, patch *unstructured.Unstructured) string {
	const mostTried = 20
	candidates := slices.Concat(changesOf(object.Object["spec"], "spec"), changesOf(object.Object["data"], "data"))
	slices.SortStableFunc(candidates, func(a, b fieldChange) int { return a.rank() - b.rank() })
	for _, change := range candidates[:min(len(candidates), mostTried)] {
		tried := patch.DeepCopy()
		if unstructured.SetNestedField(tried.Object, change.value, change.path...) != nil {
			continue
		}
		request := wire.Request{Method: http.MethodPatch, Path: in.Path(object.GetName()), Query: url.Values{"dryRun": {"All"}}, Body: tried}
		if in.Client.Do(ctx, request, nil) == nil {
			patch.Object = tried.Object
			return strings.Join(change.path, ".")
		}
	}
	return ""
}

type fieldChange struct {
	path  []string
	value any
}

// rank puts first what a controller is most likely to act on.
func (c fieldChange) rank() int {
	if slices.Contains([]string{"replicas", "parallelism", "size"}, c.path[len(c.path)-1]) {
		return len(c.path) - 1
	}
	return 2 * len(c.path)
}

// changesOf leaves images and versions alone, as no other one may exist.
func changesOf(value any, path ...string) (changes []fieldChange) {
	switch value := value.(type) {
	case int64:
		return []fieldChange{{path, value + 1}}
	case string:
		return []fieldChange{{path, value + "-2"}}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if lower := strings.ToLower(name); !strings.Contains(lower, "image") && !strings.Contains(lower, "version") && name != wire.PayloadKey {
				changes = append(changes, changesOf(value[name], append(slices.Clone(path), name)...)...)
			}
		}
	}
	return changes
}

// take makes a step's writes. The program's own wait meanwhile, so that every run meets the same state.
func (r *Replay) take(n int) {
	s := r.reference.steps[n]
	r.writes.underWay.Lock()
	defer r.writes.underWay.Unlock()
	r.writes.locked(func() { r.writes.step, r.writes.tries = n, 0 })
	r.beginStep(n)
	if s.deletesAll {
		s.Delete, r.made = r.made, nil
	}
	refused := func(doing string, object *unstructured.Unstructured, err error) {
		if err != nil {
			r.Must(fmt.Errorf("%s the %s %q: %s", doing, object.GetKind(), object.GetName(), err.Error()), r.reference.stepName(n))
		}
	}
	for _, object := range slices.Backward(s.Delete) {
		// The program may have deleted what the steps made. A name of the user's that never exists would test nothing.
		if err := r.delete(object); wire.Code(err) != http.StatusNotFound || !s.deletesAll && r.point == nil {
			refused("deleting", object, err)
		}
	}
	for _, object := range s.Apply {
		_, err := r.apply(object)
		refused("applying", object, err)
	}
	if r.point != nil && r.point.AfterStep != nil {
		now, err := r.runner.cluster.collection(r.runner.types[0].resource, r.tenant.namespace).First(r.Context(), wire.Query{})
		r.Must(err, "reading the cluster's resourceVersion")
		r.revisions = append(r.revisions, now.RV)
	}
}

func (r *Replay) apply(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	in, err := r.runner.cluster.collectionOf(object, r.tenant.namespace)
	if err != nil {
		return nil, err
	}
	var query url.Values
	if len(r.runner.program.Workload) > 0 {
		query = url.Values{"fieldValidation": {"Strict"}} // or a misspelt field would be dropped, and the step would test nothing
	}
	ref := objectRef{in.Resource.GroupResource(), in.Namespace, object.GetName()}
	if r.expectAloneFor(&ref); in.Namespace == r.tenant.namespace {
		r.tenant.track(in)
	}
	stored, created, err := patchOrCreate(r.Context(), in, object, query)
	if err != nil {
		return nil, err
	}
	if r.writes.add(ref, created); created {
		r.made = append(r.made, stored)
	}
	if stored.GetDeletionTimestamp() != nil {
		return nil, fmt.Errorf("it is still being deleted, as nothing has removed its finalizers %q", stored.GetFinalizers())
	}
	return stored, nil
}

func (r *Replay) delete(object *unstructured.Unstructured) error {
	in, err := r.runner.cluster.collectionOf(object, r.tenant.namespace)
	if err != nil {
		return err
	}
	ref := objectRef{in.Resource.GroupResource(), in.Namespace, object.GetName()}
	r.expectAloneFor(&ref)
	r.writes.add(ref, false)
	// As kubectl does. A Job's default would leave its pods.
	return in.Client.Do(r.Context(), wire.Request{Method: http.MethodDelete, Path: in.Path(ref.name), Body: map[string]any{"propagationPolicy": "Background"}}, nil)
}
