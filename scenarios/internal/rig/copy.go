package rig

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/conduct"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// seeds is how many objects exist before the program starts.
	seeds = 4
	// startLimit is long, as the program is known by then to start.
	startLimit = time.Minute
	// warm is above the second within which client-go takes a watch's end for a failure.
	warm = 1500 * time.Millisecond
)

// Copy is one process of the program, as a scenario sees it. Like those of trial.T, its methods end the scenario.
type Copy struct {
	*trial.T
	*seat
	plan    Plan
	alone   bool
	objects *objects
	// names are those of all objects that were ever written.
	names    []string
	verifier *door

	// views are those that showed our writes before the fault, with how many watches each had.
	views map[string]int
	// fault is the last that began, at broke. The way was whole again at healed.
	fault         string
	broke, healed time.Time
}

// Plan says how a copy is run.
type Plan struct {
	// Name is fit for a file's name.
	Name string
	// Server, if set, is used in place of the target's, on the same store.
	Server *rest.Config
	// Long copies start at once, so that the others do not add to their time.
	Long bool
}

// Introduce ends a scenario if the program cannot be tested. It returns the type that it is tested on.
func (b *Bench) Introduce(t *trial.T) Type {
	b.introduction.Do(func() { b.problem = b.introduce(t.Context()) })
	if b.problem != nil {
		t.Errorf("%v", b.problem)
	}
	for _, note := range b.notes {
		t.Notef("%s", note)
	}
	return b.subject.Type
}

// With takes a copy through steps, the first of which starts the program.
func (b *Bench) With(t *trial.T, plan Plan, steps func(*Copy)) {
	alone, leave, err := b.takeTurn(t.Context())
	t.Must(err, "waiting for the program's other copies")
	defer leave()
	if alone {
		t.Notef("%s", aloneNote)
	}
	if plan.Server == nil {
		plan.Server = b.Server
	}
	s, err := b.newSeat(t.Context(), plan.Name, plan.Server)
	defer s.close()
	t.Must(err, "making a place for the program")
	c := &Copy{T: t, seat: s, plan: plan, alone: alone, objects: s.newObjects(b.subject)}
	for range seeds {
		c.Create()
	}
	c.expectVerifyToFail()
	defer c.remark()
	steps(c)
}

// Start starts the program, and returns when it has a watch that works and believes what is so.
func (c *Copy) Start() {
	c.Launch()
	c.expectWatching(startLimit)
	c.Pass(warm)
	c.views = read(c.way, func(record conduct.Record) map[string]int {
		return conduct.Watches(record.Where(c.showsOurs(record)))
	})
	c.expectBelief()
}

// Launch starts the program, and returns at its first request.
func (c *Copy) Launch() {
	started := func() {}
	if !c.plan.Long {
		c.Must(c.bench.starting.Acquire(c.ctx, 1), "waiting to start the program")
		started = sync.OnceFunc(func() { c.bench.starting.Release(1) })
		defer started()
	}
	defer time.AfterFunc(longestStart, started).Stop()
	c.way.notef(report.MomentRequest, "the program starts")
	c.launch(c.bench.Restart)
	connected := func() (yes bool) {
		c.way.locked(func() { yes = c.way.requests > 0 })
		return yes
	}
	_, err := c.bench.patiently(c.ctx, startLimit, func() bool { return connected() || c.exited() })
	c.Must(err, "waiting for the program")
	if !connected() {
		c.giveWay()
		c.Errorf("though its first run worked, this time %v", c.neverWatched())
	}
}

// Create makes an object, whose name sorts after all others.
func (c *Copy) Create() history.RV {
	name := fmt.Sprintf("%s%02d", c.objects.prefix, len(c.names)+1)
	c.names = append(c.names, name)
	rv, err := c.objects.create(c.ctx, name)
	return c.wrote("create", name, rv, err)
}

// Touch updates an object that nothing else happens to.
func (c *Copy) Touch() history.RV { return c.update(c.names[0], 0) }

// Enlarge makes an object 1 MB large.
func (c *Copy) Enlarge() history.RV { return c.update(c.names[1], largeBytes) }

// Change updates one object and creates another. Nothing later touches them, so a program that misses this stays wrong.
func (c *Copy) Change() history.RV {
	c.update(c.names[1], 0)
	return c.Create()
}

func (c *Copy) update(name string, padding int) history.RV {
	rv, err := c.objects.update(c.ctx, name, padding)
	return c.wrote("update", name, rv, err)
}

func (c *Copy) wrote(verb, name string, rv history.RV, err error) history.RV {
	if err != nil {
		c.Errorf("%v", err)
	}
	if len(c.names) > seeds || verb != "create" {
		c.way.notef(report.MomentWrite, "%s %s, stored at %s", verb, name, rv)
	}
	return rv
}

// Delete deletes one of the first objects. It can be called twice.
func (c *Copy) Delete() {
	name := c.names[2]
	if _, exists := c.objects.written[name]; !exists {
		name = c.names[3]
	}
	delete(c.objects.written, name)
	c.way.notef(report.MomentWrite, "delete %s", name)
	var stored struct{ Metadata struct{ Finalizers []string } }
	c.Must(c.bench.Client.Do(c.ctx, wire.Request{Path: c.objects.in.Path(name)}, &stored), "reading "+name)
	if finalizers := stored.Metadata.Finalizers; c.bench.Verify != nil && len(finalizers) > 0 {
		// A controller that is robbed of its finalizer cannot be blamed for what it leaves behind.
		c.Notef("a deleted object waited for its finalizer %s, so the program could not miss that it went", strings.Join(finalizers, ", "))
		c.names[slices.Index(c.names, name)] = ""
		c.Must(c.objects.in.Delete(c.ctx, name), "deleting "+name)
		return
	}
	c.Must(remove(c.ctx, c.objects.in, name), "deleting "+name)
}

// Hold keeps all news of the subject from the program, until the next fault begins.
func (c *Copy) Hold() {
	c.awaitOpenWatch()
	c.way.enter(Fault{}, true)
}

// Break begins a fault, which lasts until Heal.
func (c *Copy) Break(fault Fault) {
	c.begin(fault.Does)
	c.way.enter(fault, false)
	if fault.Open != nil && !c.await(trial.Patience, func() bool { return c.counted(&c.way.broken) }) {
		c.Againf("no watch was open when the fault began")
	}
}

func (c *Copy) begin(fault string) {
	c.fault, c.broke, c.healed = fault, time.Now(), time.Now()
	c.way.notef(report.MomentFault, "%s", fault)
}

// Hit tells whether a fault has touched a new request, or with Split, an event.
func (c *Copy) Hit() bool { return c.counted(&c.way.hits) }

func (c *Copy) counted(count *int) (some bool) {
	c.way.locked(func() { some = *count > 0 })
	return some
}

// Endure lets the fault go on for a time from the first request that it touches, and heals it.
func (c *Copy) Endure(d time.Duration) {
	if !c.await(backLimit, c.Hit) {
		c.stopped("it sent no new request within %s", backLimit)
	}
	for round := 1; ; round++ {
		began := time.Now()
		c.Pass(d)
		starved := c.bench.Clock.StarvedSince(began)
		if !read(c.way, func(record conduct.Record) bool { return conduct.CouldHideLoop(record, began, time.Now(), starved) }) {
			break
		} else if round == starvedRounds {
			c.Againf("the machine was too starved to tell whether the program pauses between its tries")
		}
	}
	c.way.enter(Fault{}, false)
	c.heal()
}

func (c *Copy) heal() {
	c.healed = time.Now()
	c.way.notef(report.MomentFault, "the way is whole again")
}

// Away resets the program's connections and refuses new ones, for as long as meanwhile takes.
func (c *Copy) Away(fault string, meanwhile func()) {
	c.sever(fault, conduct.Cut)
	c.door.Down()
	c.Change()
	meanwhile()
	if err := c.door.Up(c.ctx); err != nil {
		c.Againf("%v", err)
	}
	c.Notef("tries at a closed port cannot be seen, so a hot loop in that time was not judged")
	c.heal()
}

// Silence has the program's connections carry nothing more. New ones work.
func (c *Copy) Silence(fault string) {
	c.sever(fault, conduct.Silenced)
	c.door.Silence()
	c.Change()
}

func (c *Copy) sever(fault string, how conduct.End) {
	c.awaitOpenWatch()
	c.begin(fault)
	if c.way.endAll(how) == 0 {
		c.Againf("no watch was open when the fault began")
	}
}

// awaitOpenWatch is for a program whose watches are short, and which may be between two of them.
func (c *Copy) awaitOpenWatch() {
	if !c.await(backLimit, func() bool { return c.newestWatch() != nil }) {
		c.stopped("it had no open watch for %s", backLimit)
	}
}

// Pass lets time go by, in which the program must neither end nor loop.
func (c *Copy) Pass(d time.Duration) {
	_, err := c.bench.Clock.Wait(c.ctx, d, func() bool { return c.misconduct() != nil })
	c.Must(err, "waiting")
	c.check(c.misconduct())
}

// await waits for something that the program does. Meanwhile, it must neither end nor loop.
func (c *Copy) await(limit time.Duration, done func() bool) bool {
	ok, err := c.bench.patiently(c.ctx, limit, func() bool { return c.misconduct() != nil || done() })
	c.Must(err, "waiting for the program")
	c.check(c.misconduct())
	return ok
}
