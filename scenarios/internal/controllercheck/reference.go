package controllercheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
)

// Run has a snapshot for each step of the workload that it has taken.
type Run []Snapshot

// Reference is what the runs with no fault agree on.
type Reference struct {
	runs []Run
	// randomKinds have objects whose names differ between the runs, but for the fixedKeys.
	randomKinds map[string]bool
	fixedKeys   map[key]bool
	masks       map[key]map[string]mask
	// settled is the state after each step.
	settled []state
}

// mask is how much of a field is left to compare. A later one leaves less.
type mask int

const (
	maskValue mask = iota + 1
	maskPresence
)

// Disagreement is the error for runs that do not even have the same objects.
type Disagreement struct {
	Step int
	Diff Diff
}

func (d *Disagreement) Error() string {
	return "two runs with no fault leave different objects:\n" + d.Diff.String()
}

// NewReference masks what differs between the runs. The first must have taken every step.
func NewReference(runs ...Run) (*Reference, error) {
	r := &Reference{runs: runs, randomKinds: map[string]bool{}, fixedKeys: map[key]bool{}, masks: map[key]map[string]mask{}}
	r.findRandomNames()
	for step := range runs[0] {
		states := r.statesAfter(step)
		for _, k := range sortedKeys(states...) {
			for _, other := range states {
				if want, got := len(states[0].objects[k]), len(other.objects[k]); want != got {
					return nil, &Disagreement{step, countDiff(k, want, got)}
				}
			}
			r.maskDifferences(k, states)
		}
	}
	for step, snapshot := range runs[0] {
		r.settled = append(r.settled, r.masked(r.stateOf(step, snapshot)))
	}
	return r, nil
}

// With is the reference with a further run.
func (r *Reference) With(run Run) (*Reference, error) {
	return NewReference(append(slices.Clone(r.runs), run)...)
}

func (r *Reference) findRandomNames() {
	random := map[string]bool{}
	for step := range r.runs[0] {
		states := r.statesAfter(step)
		for _, k := range sortedKeys(states...) {
			if slices.ContainsFunc(states, func(s state) bool { return s.objects[k] == nil }) {
				random[k.kind] = true
			} else {
				r.fixedKeys[k] = true
			}
		}
	}
	r.randomKinds = random
}

func (r *Reference) maskDifferences(k key, states []state) {
	values := func(s state, path string) []string {
		present := xslices.Filter(s.objects[k], func(f fields) bool { return f[path] != "" })
		return slices.Sorted(slices.Values(xslices.Map(present, func(f fields) string { return f[path] })))
	}
	for _, other := range states[1:] {
		for _, path := range sortedPaths(slices.Concat(states[0].objects[k], other.objects[k])...) {
			want, got := values(states[0], path), values(other, path)
			if slices.Equal(want, got) {
				continue
			}
			if r.masks[k] == nil {
				r.masks[k] = map[string]mask{}
			}
			if r.masks[k][path] = max(r.masks[k][path], maskValue); len(want) != len(got) {
				r.masks[k][path] = maskPresence
			}
		}
	}
}

func (r *Reference) runsWith(step int) []Run {
	return xslices.Filter(r.runs, func(run Run) bool { return step < len(run) })
}

func (r *Reference) statesAfter(step int) []state {
	return xslices.Map(r.runsWith(step), func(run Run) state { return r.stateOf(step, run[step]) })
}

// stateOf leaves out the objects that were there anyway, unless every run had read them.
func (r *Reference) stateOf(step int, s Snapshot) state {
	s.Objects = xslices.Filter(s.Objects, func(o Object) bool {
		return o.Created || !slices.ContainsFunc(r.runsWith(step), func(run Run) bool { return !slices.Contains(run[step].Scopes, o.Scope) })
	})
	return normalize(s, func(k key) bool { return r.randomKinds[k.kind] && !r.fixedKeys[k] })
}

func (r *Reference) masked(s state) state {
	for k, objects := range s.objects {
		for _, f := range objects {
			for path, how := range r.masks[k] {
				if how == maskPresence {
					delete(f, path)
				} else if f[path] != "" {
					f[path] = "<any>"
				}
			}
		}
	}
	return s
}

// Masked lists what differs between the runs, with an entry for each object.
func (r *Reference) Masked() (list []string) {
	for _, kind := range slices.Sorted(maps.Keys(r.randomKinds)) {
		list = append(list, "the name of a "+kind)
	}
	for _, k := range slices.SortedFunc(maps.Keys(r.masks), compareKeys) {
		list = append(list, fmt.Sprintf("%s of %s", strings.Join(slices.Sorted(maps.Keys(r.masks[k])), ", "), k))
	}
	return list
}

// Diff is empty if the snapshot is what the runs settle in after that step.
func (r *Reference) Diff(step int, s Snapshot) Diff {
	return diff(r.settled[step], r.masked(r.stateOf(step, s)))
}

// Deleted lists the objects that are gone after a step, though every run kept them. A new one of the same name is not
// the same: what the old one held is lost.
func (r *Reference) Deleted(step int, before, after Snapshot) Diff {
	// A run goes on as soon as it matches, which may be before a deletion that leaves the state as it was.
	mayGo := map[key]bool{}
	for n := max(1, step-1); n <= step; n++ {
		for _, run := range r.runsWith(n) {
			was, is := r.stateOf(n-1, run[n-1]), r.stateOf(n, run[n])
			for _, k := range onlyIn(was, is) {
				mayGo[k] = true
			}
			// Of a surplus, a controller may delete any.
			for _, k := range xslices.Filter(onlyIn(is, was), key.isShared) {
				mayGo[k] = true
			}
		}
	}
	return r.deleted(step, before, after, mayGo)
}

// DeletedAtRest is Deleted for two snapshots after the same step.
func (r *Reference) DeletedAtRest(step int, before, after Snapshot) Diff {
	return r.deleted(step, before, after, nil)
}

func (r *Reference) deleted(step int, before, after Snapshot, mayGo map[key]bool) (lines Diff) {
	for _, k := range onlyIn(r.stateOf(step, before), r.stateOf(step, after)) {
		if !mayGo[k] {
			lines = append(lines, fmt.Sprintf("- %s (deleted, and created again)", k))
		}
	}
	return lines
}

// onlyIn goes by UIDs.
func onlyIn(s, other state) (keys []key) {
	for uid, k := range s.keys {
		if _, found := other.keys[uid]; !found {
			keys = append(keys, k)
		}
	}
	slices.SortFunc(keys, compareKeys)
	return keys
}
