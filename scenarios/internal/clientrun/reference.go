package clientrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/controllercheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

const (
	referenceRuns = 3
	// stagger has the first and the last of them read different seconds from the clock.
	stagger = 600 * time.Millisecond
	// slowQuiet is for a program that is known to write, and has not within the usual time.
	slowQuiet = 15 * time.Second
)

// Reference is what the program does with no fault. The scenarios that run at the same time share one.
type Reference struct {
	runner *Runner
	// ctx ends with the last of its users, whom the runner's lock counts.
	ctx     context.Context
	end     context.CancelFunc
	users   int
	running sync.WaitGroup
	// recorded is closed once result, and the fields up to the blank line, are set.
	recorded chan struct{}
	result   report.Result
	// Writes are those that every run made.
	Writes []Write
	// ListsAtAnyRV is set if the program fills its cache from a LIST that may be old.
	ListsAtAnyRV                   bool
	steps                          []step
	scopes                         map[objectRef]bool
	watched                        map[schema.GroupResource]bool
	leastQuiet, quiet, longestStep time.Duration
	ready                          time.Time

	states atomic.Pointer[controllercheck.Reference]
	// slots bounds the points that run at once.
	slots    *semaphore.Weighted
	rechecks sync.Map
	// extending is held while a run is added to the states.
	extending sync.Mutex
	// premature is set once the program has been seen to change a state that counted as settled.
	premature atomic.Bool
}

// Reference records one, or waits for the one that is being recorded. It ends the scenario if there can be none.
func (r *Runner) Reference(t *trial.T) *Reference {
	r.referenceMu.Lock()
	ref := r.reference
	if ref == nil || ref.premature.Load() {
		ref = r.newReference(t.Context())
	}
	r.reference = ref
	ref.users++
	r.referenceMu.Unlock()
	t.Cleanup(func(context.Context) error { ref.release(); return nil })

	select {
	case <-ref.recorded:
	case <-t.Context().Done():
		t.Must(context.Cause(t.Context()), "waiting for the runs with no fault")
	}
	t.Adopt(ref.result)
	return ref
}

func (r *Runner) newReference(ctx context.Context) *Reference {
	ref := &Reference{runner: r, recorded: make(chan struct{}), slots: semaphore.NewWeighted(r.pointsAtOnce())}
	ref.ctx, ref.end = context.WithCancel(context.WithoutCancel(ctx))
	ref.running.Go(func() {
		defer close(ref.recorded)
		ref.result = trial.Run(ref.ctx, r.clock, ref.record)
		ref.ready = time.Now()
	})
	return ref
}

// pointsAtOnce leaves tenants for the further runs with no fault. A point mostly waits, but its pods need the one node.
func (r *Runner) pointsAtOnce() int64 {
	if r.program.RunsPods {
		return int64(min(2*runtime.GOMAXPROCS(0), 8))
	}
	return int64(min(12*runtime.GOMAXPROCS(0), tenantCount*3/4))
}

func (ref *Reference) release() {
	r := ref.runner
	r.referenceMu.Lock()
	ref.users--
	last := ref.users == 0
	if last && r.reference == ref {
		r.reference = nil
	}
	r.referenceMu.Unlock()
	if last {
		ref.end()
		ref.running.Wait()
	}
}

func (ref *Reference) record(t *trial.T) {
	runner := ref.runner
	ref.leastQuiet = time.Duration(runner.leastQuiet.Load())
	t.Must(runner.ensureGarbageCollector(t.Context()), "starting the garbage collector")
	ref.replay(t, "workload", nil, func(r *Replay) { ref.steps = r.workload() })

	replays, runs := make([]*Replay, referenceRuns), make([]controllercheck.Run, referenceRuns)
	var probes []func()
	for n := range runs {
		probes = append(probes, func() {
			t.Sleep(time.Duration(n) * stagger)
			ref.replay(t, fmt.Sprint("reference-", n+1), nil, func(r *Replay) {
				replays[n], runs[n] = r, r.record(len(ref.steps))
				r.expectVerifyToPass()
			})
		})
	}
	t.Concurrently(probes...)

	states, err := controllercheck.NewReference(runs...)
	ref.expectAgreement(t, err)
	ref.states.Store(states)
	ref.learn(replays)
	if !slices.ContainsFunc(replays, func(r *Replay) bool { return len(r.writes.writes()) > 0 }) {
		ref.endWithNoWrite(t, replays[0].writes.lastRefused())
	}
}

func (ref *Reference) expectAgreement(t *trial.T, err error) {
	if disagreement, found := errors.AsType[*controllercheck.Disagreement](err); found {
		t.Errorf("the program cannot be judged: after %s, %v", ref.stepName(disagreement.Step), err)
	}
}

func (ref *Reference) endWithNoWrite(t *trial.T, refused string) {
	switch runner := ref.runner; {
	case refused != "":
		t.Skipf("the server takes none of the program's writes, such as %s; see that --apply has all that it needs", refused)
	case !runner.wrote.Load() && len(runner.program.Workload) == 0:
		t.Inapplicablef("the program only watches")
	case ref.leastQuiet < slowQuiet:
		runner.leastQuiet.Store(int64(slowQuiet))
		t.Retryf("the program may be slow to write")
	}
	t.Skipf("the program writes nothing within %s of any step of the workload: give it work with --sample or --workload", slowQuiet)
}

func (ref *Reference) learn(replays []*Replay) {
	ref.Writes, ref.scopes, ref.watched = replays[0].writes.writes(), map[objectRef]bool{}, map[schema.GroupResource]bool{}
	for _, r := range replays {
		ref.Writes = commonWrites(ref.Writes, r.writes.writes())
		maps.Copy(ref.scopes, scopesOf(r.writes.objects(), r.tenant.namespace))
		r.recorder.locked(func() {
			maps.Copy(ref.watched, r.recorder.watching)
			ref.ListsAtAnyRV = ref.ListsAtAnyRV || r.recorder.listedAtAnyRV
		})
		ref.quiet, ref.longestStep = max(ref.quiet, r.quiet()), max(ref.longestStep, r.longestStep)
	}
}

// Steps counts those of the workload.
func (ref *Reference) Steps() int { return len(ref.steps) }

// Watches tells whether the program watches that type.
func (ref *Reference) Watches(resource schema.GroupResource) bool { return ref.watched[resource] }

func (ref *Reference) stepName(n int) string {
	return fmt.Sprintf("step %d (%s)", n+1, ref.steps[n].Name)
}

// patience is how long a run has to reach the reference's state.
func (ref *Reference) patience() time.Duration { return longestBackoff + 2*ref.longestStep }

// note says what the comparison rests on.
func (ref *Reference) note(t *trial.T) {
	t.Notef("with no fault, the program makes %d writes in %d steps: %s", len(ref.Writes), len(ref.steps),
		strings.Join(xslices.Map(ref.steps, func(s step) string { return s.Name }), "; "))
	for _, masked := range ref.states.Load().Masked() {
		t.Notef("masked, as it differs between runs with no fault: %s", masked)
	}
	if ref.runner.serial.Load() {
		t.Notef("%s", serialNote)
	} else if shared := ref.runner.shared.Load(); shared != nil {
		t.Notef("the runs took turns, as they write outside their namespaces, such as %s", shared.resource)
	}
}
