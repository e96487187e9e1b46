package clientrun

import (
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clientcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
)

const (
	// initialObjects is how many exist before the program starts.
	initialObjects = 4
	// startLimit is long, as the program is known by then to start.
	startLimit = time.Minute
	// startingTime is for how long at most an instance counts as starting.
	startingTime = 3 * time.Second
	// shortWatch is above the second within which client-go takes a watch's end for a failure.
	shortWatch = 1500 * time.Millisecond
)

// Case is a test case: one instance of the program, as a scenario sees it. Like those of trial.T, its methods end the scenario.
type Case struct {
	*trial.T
	*instance
	runner      *Runner
	long, alone bool

	// tested is nil in a Replay, which writes no such objects.
	tested *Type
	writer *objectWriter
	// names are those of all objects that were ever written.
	names     []string
	verifyEnv []string

	// watchesBefore counts the watches of each selection before the fault, and selections are those that show our writes.
	watchesBefore map[string]int
	selections    map[string]bool
	// fault describes the last one that was injected.
	fault            string
	injected, healed time.Time
	// overdue is when the fault has lasted too long. It is zero if it was healed before that.
	overdue time.Time
}

// Options say how a case is run.
type Options struct {
	// Name is that of the instance's log.
	Name string
	// Server is the target's API server, or another on the same store.
	Server *rest.Config
	// Long cases start at once, so that the others do not add to their time.
	Long bool
	// Type is the one that the faults are about.
	Type *Type
}

// Run takes a new instance through steps, one of which starts the program.
func (r *Runner) Run(t *trial.T, options Options, steps func(*Case)) {
	r.run(t, options, func(c *Case) {
		if main := r.types[0]; c.tested != main {
			// A controller may watch its other types only once it has work.
			writer := newObjectWriter(main.objectTemplate, c.instance)
			_, err := writer.create(t.Context(), writer.prefix+"1")
			t.Must(err, "giving the program work")
		}
		c.writer = newObjectWriter(c.tested.objectTemplate, c.instance)
		for range initialObjects {
			c.Create()
		}
		c.prepareVerify()
		defer c.noteWarnings()
		steps(c)
	})
}

func (r *Runner) run(t *trial.T, options Options, steps func(*Case)) {
	isReplay := options.Type == nil
	alone, release, err := r.admit(t.Context(), isReplay && r.shared.Load() != nil)
	t.Must(err, "waiting for the program's other instances")
	defer release()
	if r.serial.Load() {
		t.Notef("%s", serialNote)
	}
	in, err := r.newInstance(t.Context(), options.Name, options.Server, func(resource schema.GroupResource) bool {
		return isReplay && !isBookkeeping(resource) || !isReplay && resource == options.Type.resource.Resource.GroupResource()
	})
	t.Must(err, "preparing an instance of the program")
	defer in.close()
	steps(&Case{T: t, instance: in, runner: r, long: options.Long, alone: alone, tested: options.Type})
}

const serialNote = "two instances of the program cannot run at once, as when it binds a fixed port, so they ran in turn; give it port 0 for a faster run"

// Start starts the program, and returns at its first request.
func (c *Case) Start() {
	if !c.long {
		c.Must(c.runner.starting.Acquire(c.Context(), 1), "waiting to start the program")
		release := sync.OnceFunc(func() { c.runner.starting.Release(1) })
		defer release()
		defer time.AfterFunc(startingTime, release).Stop()
	}
	c.recorder.notef(report.MomentRequest, "the program starts")
	c.start(c.Context(), c.runner.program.Run, c.runner.program.Restart)
	done := func() bool { return c.recorder.hasConnected() || c.exited() }
	starved, err := c.runner.awaitStart(c.Context(), c.instance, startLimit, 2*firstFlood, done)
	c.Must(err, "waiting for the program")
	if !c.recorder.hasConnected() {
		c.retryIfPortTaken()
		c.Errorf("though its first run worked, this time %v", whyNoWatch(c.instance, starved))
	}
}

// StartAndSync starts the program, and returns when it has a watch that works and its cache is right.
func (c *Case) StartAndSync() {
	c.Start()
	c.expectWatching(startLimit)
	c.observe(shortWatch)
	requests := c.recorder.snapshot()
	c.watchesBefore, c.selections = clientcheck.OpenWatches(requests), requests.SelectionsSent(c.writer.written[c.names[0]].RV)
	c.expectCorrectCache()
}

// observe lets time go by, in which the program must neither end nor loop.
func (c *Case) observe(d time.Duration) {
	_, err := c.runner.clock.Wait(c.Context(), d, c.decided)
	// On a starved machine the wait runs out when far more time has passed, which serves as well.
	if !errors.Is(err, clock.ErrUnanswered) {
		c.Must(err, "waiting")
	}
	c.check(c.loopOrExit())
}

// await waits for something that the program does. Meanwhile, it must neither end nor loop.
func (c *Case) await(limit time.Duration, done func() bool) bool {
	ok, _, err := c.runner.load.wait(c.Context(), limit, func() bool { return c.decided() || done() })
	c.Must(err, "waiting for the program")
	c.check(c.loopOrExit())
	return ok
}

// AwaitRequest tells whether the program asks for something before its first watch.
func (c *Case) AwaitRequest(asked func() bool) bool {
	_, _, err := c.runner.load.wait(c.Context(), recoveryLimit, func() bool { return asked() || c.newestWatch() != nil || c.decided() })
	c.Must(err, "waiting for the program")
	if !asked() && !c.FaultHit() {
		// Whether it would have asked is known only of a program that got as far as a watch.
		c.fault = ""
		c.expectWatching(recoveryLimit)
	}
	return asked()
}

// AwaitSent makes a write, and waits until that has gone to the program as an event, or has cost it its watch.
func (c *Case) AwaitSent(write func() history.RV) {
	watch := c.awaitOpenWatch()
	rv := write()
	c.await(recoveryLimit, func() bool {
		requests := c.recorder.snapshot()
		stillOpen := watch != nil && slices.ContainsFunc(requests, func(r *clientcheck.Request) bool { return r.ID == watch.ID && r.Open() })
		return !stillOpen || slices.ContainsFunc(requests, func(r *clientcheck.Request) bool { return r.Delivered(rv) })
	})
}

// awaitOpenWatch is for a program whose watches are short, and which may be between two of them.
func (c *Case) awaitOpenWatch() (watch *clientcheck.Request) {
	open := func() bool {
		watch = c.newestWatch()
		return watch != nil
	}
	if !c.await(recoveryLimit, open) {
		c.failStopped("it had no open watch for %s", recoveryLimit)
	}
	return watch
}

// newestWatch is nil unless one is open that no fault is about to end.
func (c *Case) newestWatch() *clientcheck.Request {
	return c.recorder.snapshot().Where(func(r *clientcheck.Request) bool { return r.Open() && !r.Faulted }).Last()
}
