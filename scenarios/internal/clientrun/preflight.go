package clientrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// firstWatchLimit is above the 13 s that a real program has taken to start under load.
	firstWatchLimit = 18 * time.Second
	// nextWatchLimit is how soon after one watch a controller opens the next.
	nextWatchLimit = 1500 * time.Millisecond
	// printLimit is how soon a program prints an event, if it prints any.
	printLimit = time.Second
	// leastFlood, in bytes, is a reason for a slow start. An idle machine reads firstFlood within firstWatchLimit.
	leastFlood, firstFlood = 32 << 20, 3 << 30
)

// Preflight ends a scenario if the program cannot be tested. It comes before Run, and does its work only once.
func (r *Runner) Preflight(t *trial.T) {
	r.preflightOnce.Do(func() { r.preflightErr = r.preflight(t.Context()) })
	if r.preflightErr != nil {
		t.Errorf("%v", r.preflightErr)
	}
	for _, note := range r.notes {
		t.Notef("%s", note)
	}
}

// preflight runs two instances with no fault, to learn what the program watches, whether it prints events, and whether
// two can run at once.
func (r *Runner) preflight(ctx context.Context) (err error) {
	if err := r.cluster.applyShared(ctx, r.program.Apply); err != nil {
		return err
	}
	var pair [2]*instance
	for i := range pair {
		if pair[i], err = r.newInstance(ctx, fmt.Sprint("first-run-", i+1), r.cluster.config); err != nil {
			return err
		}
		defer pair[i].close()
	}
	a, b := pair[0], pair[1]
	a.start(ctx, r.program.Run, false)
	b.start(ctx, r.program.Run, false)
	watching, err := r.awaitFirstWatch(ctx, a, b)
	if err != nil {
		return err
	}
	resource, err := r.chooseResource(ctx, watching)
	if err != nil {
		return err
	}
	if r.template, err = r.chooseTemplate(resource, watching.recorder.watchScopes()); err != nil {
		return err
	}
	if err := r.tryTemplate(ctx, watching); err != nil {
		return err
	}
	r.serial.Store(a.hasWatched() != b.hasWatched() || a.exited() != b.exited())
	return nil
}

// awaitFirstWatch gives both instances time to watch, and returns one that does.
func (r *Runner) awaitFirstWatch(ctx context.Context, a, b *instance) (*instance, error) {
	began := time.Now()
	either := func() bool { return a.hasWatched() || b.hasWatched() }
	starved, err := r.awaitStart(ctx, a, firstWatchLimit, firstFlood, func() bool { return either() || a.exited() && b.exited() })
	switch {
	case err != nil:
		return nil, err
	case !either() && a.exited() && !b.exited():
		return nil, whyNoWatch(b, starved)
	case !either():
		return nil, whyNoWatch(a, starved)
	}
	both := func() bool { return (a.hasWatched() || a.exited()) && (b.hasWatched() || b.exited()) }
	if _, _, err := r.load.wait(ctx, max(firstWatchLimit/2, time.Since(began)), both); err != nil {
		return nil, err
	}
	if b.hasWatched() && (a.exited() || !a.hasWatched()) {
		return b, nil
	}
	return a, nil
}

// awaitStart waits again for a program that is held up by printing a flood, until it has printed the most bytes.
func (r *Runner) awaitStart(ctx context.Context, in *instance, limit time.Duration, most int64, done func() bool) (starved bool, err error) {
	for {
		before := in.output.size()
		ok, starved, err := r.load.wait(ctx, limit, done)
		if after := in.output.size(); ok || err != nil || after-before < leastFlood || after > most {
			return starved, err
		}
	}
}

// whyNoWatch says what the program did instead.
func whyNoWatch(in *instance, starved bool) error {
	var responses, what string
	in.recorder.locked(func() { responses = strings.Join(in.recorder.responses, ", ") })
	switch exit := in.exit.Load(); {
	case exit != nil && commandNotFound(*exit):
		what = "the program was not found (exit status 127)"
	case exit != nil:
		what = fmt.Sprintf("the program ended with %v before it watched anything", *exit)
	case responses == "":
		what = fmt.Sprintf("the program never connected within %s: it must take the server, the CA and the token from the file that KUBECONFIG names", firstWatchLimit)
	default:
		what = fmt.Sprintf("the program connected, but watched nothing within %s", firstWatchLimit)
	}
	if starved && !in.exited() {
		what += "; or else the machine, which is overloaded, has kept it from starting"
	}
	if responses != "" {
		what += "; it sent " + responses + "; if it needs a CRD, give that with --apply"
	}
	return errors.New(what + in.output.quote())
}

// chooseResource picks the one type that the program watches, or the one that the user means.
func (r *Runner) chooseResource(ctx context.Context, in *instance) (apiserver.Resource, error) {
	var watched, meant []apiserver.Resource
	for deadline, seen := time.Now().Add(firstWatchLimit), 0; ; {
		more, _, err := r.load.wait(ctx, nextWatchLimit, func() bool { return len(in.recorder.watchScopes()) > seen })
		if err != nil {
			return apiserver.Resource{}, err
		}
		if more {
			scopes := in.recorder.watchScopes()
			if watched, err = r.resourcesOf(ctx, scopes); err != nil {
				return apiserver.Resource{}, err
			}
			seen, meant = len(scopes), slices.DeleteFunc(slices.Clone(watched), func(w apiserver.Resource) bool { return !r.userMeans(w) })
		}
		if time.Now().After(deadline) || !more && (len(meant) > 0 || in.exited()) {
			break
		}
	}
	switch {
	case len(watched) == 0:
		return apiserver.Resource{}, fmt.Errorf("the program watches %s, which the server does not have: give its CRD with --apply", in.recorder.watchScopes()[0].resource.GroupResource())
	case len(meant) == 0 && r.program.Resource != "":
		return apiserver.Resource{}, fmt.Errorf("the program does not watch %q: it watches %s", r.program.Resource, namesOf(watched))
	case len(meant) == 0:
		return apiserver.Resource{}, fmt.Errorf("the program watches %s, and --sample holds no object of such a type in the version that it watches", namesOf(watched))
	case len(meant) > 1:
		return apiserver.Resource{}, fmt.Errorf("the program watches several types, so pick one with --resource: %s", namesOf(meant))
	}
	chosen := meant[0]
	if others := slices.DeleteFunc(watched, func(other apiserver.Resource) bool { return nameOf(other) == nameOf(chosen) }); len(others) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("judged on %s; its watches of %s were not", nameOf(chosen), namesOf(others)))
	}
	return chosen, nil
}

func (r *Runner) userMeans(resource apiserver.Resource) bool {
	if r.program.Resource != "" {
		return resource.Called(r.program.Resource)
	}
	return len(r.program.Samples) == 0 || r.sampleOf(resource) != nil
}

func (r *Runner) sampleOf(resource apiserver.Resource) *unstructured.Unstructured {
	for _, sample := range r.program.Samples {
		if sample.GroupVersionKind() == kindOf(resource) {
			return sample
		}
	}
	return nil
}

// resourcesOf gives one version of each type. A program may have installed its CRDs itself.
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

// chooseTemplate makes objects for the watch of that type for which they are easiest to write.
func (r *Runner) chooseTemplate(resource apiserver.Resource, scopes []watchScope) (objectTemplate, error) {
	sample := r.sampleOf(resource)
	if sample == nil && len(r.program.Samples) > 0 {
		return objectTemplate{}, fmt.Errorf("--sample holds no %s in %s, which is what the program watches", resource.Kind, resource.Resource.GroupVersion())
	}
	narrowness := func(s watchScope) int {
		return 4*min(1, len(s.fields)) + 2*min(1, len(s.namespace)) + min(1, len(s.labels))
	}
	scopes = slices.DeleteFunc(scopes, func(s watchScope) bool { return s.resource != resource.Resource })
	return newObjectTemplate(resource, slices.MinFunc(scopes, func(a, b watchScope) int { return narrowness(a) - narrowness(b) }), sample)
}

// tryTemplate writes an object, which the program's selectors must show, and sees whether the program prints it.
func (r *Runner) tryTemplate(ctx context.Context, in *instance) error {
	resource, scope := r.template.resource, r.template.scope
	if !resource.ClusterScoped && scope.namespace != "" {
		if err := r.cluster.ensureNamespace(ctx, scope.namespace, nil); err != nil {
			return err
		}
	}
	writer := newObjectWriter(r.template, in)
	name := writer.prefix + "1"
	if _, err := writer.create(ctx, name); err != nil {
		return err
	}
	writer.collection.Prefix = name
	shown, err := writer.collection.List(ctx, wire.Query{Labels: scope.labels, Fields: scope.fields})
	if err != nil {
		return fmt.Errorf("listing %s with the program's selectors: %w", nameOf(resource), err)
	}
	if len(shown.Items) == 0 {
		return fmt.Errorf("the program watches only the %s that match %q, and the objects that are written for it do not; "+
			"--sample can set their labels and fields, but not their names", nameOf(resource), strings.Trim(scope.labels+","+scope.fields, ","))
	}
	printed, _, err := r.load.wait(ctx, printLimit, func() bool { return in.output.cached() != nil })
	r.printsEvents.Store(printed)
	return err
}
