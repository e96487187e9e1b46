package clientrun

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

const (
	// firstWatchLimit is above the 13 s that a real program has taken to start under load.
	firstWatchLimit = 18 * time.Second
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
		if pair[i], err = r.newInstance(ctx, fmt.Sprint("first-run-", i+1), r.cluster.config, func(schema.GroupResource) bool { return false }); err != nil {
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
	if err := r.chooseTypes(ctx, watching); err != nil {
		return err
	}
	// What --verify looks for may be the garbage collector's work.
	if r.program.Verify != nil && r.program.StartGarbageCollector != nil {
		if err := r.ensureGarbageCollector(ctx); err != nil {
			return fmt.Errorf("starting the garbage collector: %w", err)
		}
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
