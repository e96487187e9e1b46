package clientrun

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/controllercheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

// Replay is one run of the workload, with a fault at one point or with none.
type Replay struct {
	*Case
	reference *Reference
	// point is nil in a run with no fault.
	point *Point

	step int
	// made is what the workload has created, and revisions the cluster's resourceVersion as each step was taken.
	made      []*unstructured.Unstructured
	revisions []history.RV
	observed

	// injecting lets one write at a time meet the fault, until it has landed.
	injecting sync.Mutex
	landed    atomic.Pointer[landing]
}

// landing is a fault that has reached the program.
type landing struct {
	description string
	at          time.Time
}

// replay takes a new instance through steps.
func (ref *Reference) replay(t *trial.T, name string, point *Point, steps func(*Replay)) {
	runner := ref.runner
	runner.run(t, Options{Name: name, Server: runner.cluster.config}, func(c *Case) {
		r := &Replay{Case: c, reference: ref, point: point}
		c.recorder.locked(func() { c.recorder.logsAll = true })
		defer r.removeOutside()
		steps(r)
	})
}

// begin starts the program for the first time.
func (r *Replay) begin() {
	r.openVerifyEndpoint()
	if r.Start(); !r.wait(startLimit, r.isWatching) {
		r.Errorf("though its first run did, this time the program did not watch all its types within %s%s", startLimit, r.output.quote())
	}
}

func (r *Replay) isWatching() bool { return r.recorder.watchesAll(r.runner.watchedAtStart) }

func (r *Replay) beginStep(n int) {
	r.step, r.began, r.changed, r.looked = n, time.Now(), time.Now(), time.Time{}
	r.recorder.notef(report.MomentWrite, "%s", r.reference.stepName(n))
}

// record takes that many steps with no fault, and lets each settle.
func (r *Replay) record(steps int) (run controllercheck.Run) {
	r.begin()
	for n := range steps {
		r.take(n)
		r.awaitQuiet(func() time.Duration { return max(longQuiet, r.quiet()) })
		run, r.longestStep = append(run, r.latest), max(r.longestStep, r.changed.Sub(r.began))
	}
	return run
}

// wait also carries out what follows a fault that lands meanwhile, and then begins again.
func (r *Replay) wait(limit time.Duration, done func() bool) bool {
	for {
		var outside *objectRef
		due := func() bool {
			r.writes.locked(func() { outside = r.writes.outside })
			return !r.alone && (outside != nil || r.runner.shared.Load() != nil) || r.landed.Load() != nil && r.fault == ""
		}
		var ok bool
		if interrupted := func() bool { return r.decided() || due() || done() }; r.point == nil {
			ok = r.await(limit, interrupted)
		} else {
			// Points keep the machine busy themselves. A divergence is checked against a run with no fault.
			var err error
			ok, err = r.runner.clock.Wait(r.Context(), limit, interrupted)
			r.Must(err, "waiting for the program")
			r.check(r.loopOrExit())
		}
		if !due() {
			return ok
		}
		r.expectAloneFor(outside)
		landed := r.landed.Load()
		r.fault, r.injected = r.reference.stepName(r.point.Step)+": "+landed.description, landed.at
		if r.point.Then != nil {
			r.point.Then(r)
		}
		r.began, r.changed, r.healed = time.Now(), time.Now(), time.Now()
	}
}

// expectAloneFor ends a run that shares an object with others. From then on, runs take turns.
func (r *Replay) expectAloneFor(object *objectRef) {
	if object != nil && object.namespace != r.tenant.namespace {
		r.runner.shared.CompareAndSwap(nil, object)
	}
	if shared := r.runner.shared.Load(); shared != nil && !r.alone {
		r.Retryf("runs cannot share the cluster, as they write %s", shared)
	}
}

// removeOutside deletes what the run has made outside its namespace, where the next would find it.
func (r *Replay) removeOutside() {
	r.stopProgram(nil)
	r.writes.underWay.Lock()
	defer r.writes.underWay.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), deleteLimit)
	defer cancel()
	for object, created := range r.writes.objects() {
		if created && object.namespace != r.tenant.namespace {
			if err := forceDelete(ctx, r.runner.cluster.collectionAt(object), object.name); err != nil {
				r.Cleanup(func(context.Context) error { return fmt.Errorf("deleting %s: %w", object, err) })
			}
		}
	}
}
