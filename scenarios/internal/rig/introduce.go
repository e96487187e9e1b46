package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/control"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// firstWatchLimit is above the 13 s that a real program has taken to start under load.
	firstWatchLimit = 18 * time.Second
	// slowStep is some four times what a step of the control clock takes on an idle machine.
	slowStep = 50 * time.Millisecond
	// moreTypes is how soon after one watch a controller opens the next.
	moreTypes = 1500 * time.Millisecond
	// tellsWithin is how soon a program prints an event, if it prints any.
	tellsWithin = time.Second

	aloneNote = "two copies of the program cannot run at once, as when it binds a fixed port, so they ran in turn; give it port 0 for a faster run"
)

// introduce runs two copies with no fault, to learn what the program watches, whether it prints events, and whether
// its copies get along. An error is the reason why no scenario can be run.
func (b *Bench) introduce(ctx context.Context) (err error) {
	if err := b.install(ctx); err != nil {
		return err
	}
	var twins [2]*seat
	for i := range twins {
		twins[i], err = b.newSeat(ctx, fmt.Sprint("first-run-", i+1), b.Server)
		defer twins[i].close()
		if err != nil {
			return err
		}
	}
	began := time.Now()
	for _, twin := range twins {
		twin.launch(false)
	}
	first, err := awaitFirstWatch(twins)
	if err != nil {
		return err
	}
	settled := func() bool {
		return (twins[0].watches() || twins[0].exited()) && (twins[1].watches() || twins[1].exited())
	}
	if _, err := b.patiently(ctx, max(firstWatchLimit/2, time.Since(began)), settled); err != nil {
		return err
	}
	if first.exited() && twins[1].watches() {
		first = twins[1]
	}
	chosen, err := b.chooseSubject(ctx, first)
	if err != nil {
		return err
	}
	if err := b.tryObject(ctx, first, chosen); err != nil {
		return err
	}
	b.subject = chosen
	b.alone.Store(twins[0].watches() != twins[1].watches() || twins[0].exited() != twins[1].exited())
	return nil
}

func (s *seat) watches() bool { return len(s.way.watched()) > 0 }

func awaitFirstWatch(twins [2]*seat) (*seat, error) {
	watching := func() int { return slices.IndexFunc(twins[:], (*seat).watches) }
	over := func() bool { return watching() >= 0 || twins[0].exited() && twins[1].exited() }
	var err error
	// A program computes while it starts, so it is held up by a load under which the server still answers at once.
	for began, slowed := time.Now(), true; slowed && err == nil && !over() && time.Since(began) < starvedRounds*firstWatchLimit; {
		slowed = slowStep < twins[0].bench.Clock.StepTime(twins[0].ctx, func() { err = twins[0].awaitStart(firstWatchLimit, firstFlood, over) })
	}
	switch i := watching(); {
	case err != nil:
		return nil, err
	case i >= 0:
		return twins[i], nil
	case twins[0].exited() && !twins[1].exited():
		return nil, twins[1].neverWatched()
	}
	return nil, twins[0].neverWatched()
}

// neverWatched says what the program did instead.
func (s *seat) neverWatched() error {
	var answers string
	s.way.locked(func() { answers = strings.Join(s.way.answers, ", ") })
	var what string
	switch exit := s.exit.Load(); {
	case exit != nil && notFound(exit.error):
		what = "the program was not found (exit status 127)"
	case exit != nil:
		what = fmt.Sprintf("the program ended with %v before it watched anything", exit)
	case answers == "":
		what = fmt.Sprintf("the program never connected within %s: it must take the server, the CA and the token from the file that KUBECONFIG names", firstWatchLimit)
	default:
		what = fmt.Sprintf("the program connected, but watched nothing within %s", firstWatchLimit)
	}
	if !s.exited() && control.Crowded() {
		what += "; or else the machine, which is overloaded, has kept it from starting"
	}
	if answers != "" {
		what += "; it sent " + answers + "; if it needs a CRD, give that with --apply"
	}
	return errors.New(what + s.output.quote())
}

// chooseSubject picks the one type that the program watches, or the one that the user means.
func (b *Bench) chooseSubject(ctx context.Context, s *seat) (*subject, error) {
	var watched, meant []Type
	for deadline, seen := time.Now().Add(firstWatchLimit), 0; ; {
		more, err := b.patiently(ctx, moreTypes, func() bool { return len(s.way.watched()) > seen })
		if err != nil {
			return nil, err
		}
		if more {
			seen = len(s.way.watched())
			if watched, err = b.typesWatched(ctx, s); err != nil {
				return nil, err
			}
			meant = slices.DeleteFunc(slices.Clone(watched), func(t Type) bool { return !b.means(t) })
		}
		if time.Now().After(deadline) || !more && (len(meant) > 0 || s.exited()) {
			break
		}
	}
	switch {
	case len(watched) == 0:
		return nil, fmt.Errorf("the program watches %s, which the server does not have: give its CRD with --apply", s.way.watched()[0].resource.GroupResource())
	case len(meant) == 0 && b.Resource != "":
		return nil, fmt.Errorf("the program does not watch %q: it watches %s", b.Resource, names(watched))
	case len(meant) == 0:
		return nil, fmt.Errorf("the program watches %s, and --sample holds no object of such a type in the version that it watches", names(watched))
	case len(meant) > 1:
		return nil, fmt.Errorf("the program watches several types, so pick one with --resource: %s", names(meant))
	}
	t := meant[0]
	if others := slices.DeleteFunc(watched, func(other Type) bool { return other.String() == t.String() }); len(others) > 0 {
		b.notes = append(b.notes, fmt.Sprintf("judged on %s; its watches of %s were not", t, names(others)))
	}
	var sample *unstructured.Unstructured
	if i := slices.IndexFunc(b.Samples, t.holds); i >= 0 {
		sample = b.Samples[i]
	} else if len(b.Samples) > 0 {
		return nil, fmt.Errorf("--sample holds no %s in %s, which is what the program watches", t.Kind, t.Resource.GroupVersion())
	}
	interests := slices.DeleteFunc(s.way.watched(), func(i interest) bool { return i.resource != t.Resource })
	return newSubject(t, slices.MinFunc(interests, func(a, b interest) int { return cmp.Compare(a.narrowness(), b.narrowness()) }), sample)
}

// narrowness ranks watches by how hard it is to write an object that they show.
func (i interest) narrowness() int {
	return 4*min(1, len(i.fields)) + 2*min(1, len(i.namespace)) + min(1, len(i.labels))
}

func (b *Bench) means(t Type) bool {
	if b.Resource != "" {
		return t.Called(b.Resource)
	}
	return len(b.Samples) == 0 || slices.ContainsFunc(b.Samples, t.holds)
}

// typesWatched gives one version of each type. A program may have installed its CRDs itself.
func (b *Bench) typesWatched(ctx context.Context, s *seat) (types []Type, err error) {
	for _, watched := range s.way.watched() {
		if _, known := b.typeAt(watched.resource); !known {
			err = cmp.Or(err, b.discover(ctx))
		}
		if t, known := b.typeAt(watched.resource); known && !slices.ContainsFunc(types, func(other Type) bool { return other.String() == t.String() }) {
			types = append(types, t)
		}
	}
	return types, err
}

func names(types []Type) string {
	var names []string
	for _, t := range types {
		names = append(names, t.String())
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// tryObject writes an object, which the program's selectors must show, and sees whether the program prints it.
func (b *Bench) tryObject(ctx context.Context, s *seat, of *subject) error {
	if of.Namespaced && of.namespace != "" {
		if err := b.makeNamespace(ctx, of.namespace, nil); err != nil {
			return err
		}
	}
	o := s.newObjects(of)
	name := o.prefix + "1"
	if _, err := o.create(ctx, name); err != nil {
		return err
	}
	o.in.Prefix = name
	shown, err := o.in.List(ctx, wire.Query{Labels: of.labels, Fields: of.fields})
	if err != nil {
		return fmt.Errorf("listing %s with the program's selectors: %w", of.Type, err)
	}
	if len(shown.Items) == 0 {
		return fmt.Errorf("the program watches only the %s that match %q, and the objects that are written for it do not; "+
			"--sample can set their labels and fields, but not their names", of.Type, strings.Trim(of.labels+","+of.fields, ","))
	}
	told, err := b.patiently(ctx, tellsWithin, func() bool { return s.output.believed() != nil })
	b.told.Store(told)
	return err
}
