package robustness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	defaultDuration = 30 * time.Second
	// recovery covers an API server and then an informer, each of which backs off for up to a minute while it cannot list.
	recovery = 150 * time.Second
	// leastWrites a second must succeed, or the faults have left nothing to judge.
	leastWrites = 2
	// faultsShown is how long before a failure its timeline begins.
	faultsShown = 10 * time.Second
)

func random() suite.Scenario {
	return suite.Scenario{
		ID:        "robustness/random",
		Promise:   "Under random faults, writes and consistent reads are linearizable, every LIST and watch agrees with the store's history, and all caches converge.",
		Needs:     []suite.Capability{suite.Write, suite.Testbed},
		Cost:      suite.WholeMachine,
		Scope:     suite.OwnServers,
		OptIn:     true,
		Exercises: []report.Setting{"seed", "duration"},
		Run: func(t *suite.T) {
			seed, duration := cmp.Or(t.Target.Random.Seed, 1+rand.Int64N(1<<31)), cmp.Or(t.Target.Random.Duration, defaultDuration)
			t.RecordSeed(seed)
			t.Notef("the seed is %d", seed)
			r := execute(t, seed, duration, nil)
			if len(r.found) == 0 {
				r.expectEnough(duration)
				return
			}
			// What was found stands, whatever befalls a further run.
			t.Finally(func() { r.fail() })
			if t.Target.Random.Shrink {
				shrink(r.steps, func(fewer []step) bool {
					again := execute(t, seed, min(duration, endOf(fewer)+calm), fewer)
					if len(again.found) == 0 || again.found[0].Violation != r.found[0].Violation {
						return false
					}
					r = again
					return true
				})
				t.Notef("with faults dropped for as long as it still failed, %d are left", len(r.steps))
			}
		},
	}
}

// randomRun is one run of robustness/random.
type randomRun struct {
	t         *suite.T
	seed      int64
	servers   []server
	clients   *workload
	informers []*wire.Informer
	store     *storeWatch
	faults    *injector
	steps     []step
	// found is empty unless the run failed. The earliest comes first.
	found []*history.Contradiction
}

// execute runs the workload on a new testbed, under these faults or else those of the seed, and judges it.
func execute(t *suite.T, seed int64, duration time.Duration, steps []step) *randomRun {
	ctx, end := context.WithCancel(t.Context())
	defer end()
	r := startRun(ctx, t, seed)
	defer r.faults.Close()
	if r.steps = steps; steps == nil {
		r.steps = r.schedule(duration)
	}

	busy, stop := context.WithCancel(ctx)
	defer stop()
	waitForClients := r.clients.start(busy, seed, r.servers)
	began := time.Now()
	r.faults.run(ctx, r.steps)
	t.Sleep(duration - time.Since(began))
	r.faults.OpenGates()
	stop()
	waitForClients()
	took := time.Since(began)

	unconverged := r.converge()
	if r.found = r.judge(took); unconverged != nil {
		r.found = append(r.found, unconverged)
	}
	return r
}

func startRun(ctx context.Context, t *suite.T, seed int64) *randomRun {
	bed := testbed.Start(t, 2)
	r := &randomRun{t: t, seed: seed, clients: &workload{}, store: &storeWatch{reached: map[string]history.RV{}}}
	r.faults = &injector{Testbed: bed, store: r.store, landed: map[string]int{}}
	var from history.RV
	for _, at := range bed.APIServers {
		// Nothing else writes ConfigMaps in this namespace, as no controller runs.
		collection := wire.Collection{Client: t.Connect(at.Config), Resource: suite.ConfigMaps().Resource, Namespace: metav1.NamespaceDefault}
		empty, err := collection.List(t.Context(), wire.Query{})
		t.Must(err, "listing at "+at.Name)
		informer, err := collection.Inform(ctx, "", wire.AllowStreaming)
		t.Must(err, "starting an informer")
		collection.Client = collection.Client.WithoutRetries()
		r.servers, r.informers, from = append(r.servers, server{at.Name, collection}), append(r.informers, informer), empty.RV
	}
	r.store.prefix, r.store.first = etcdcheck.Prefix(bed.Members[0].Etcd, "configmaps", metav1.NamespaceDefault)+"/", from
	for _, member := range bed.Members {
		r.store.reached[member.Name] = from
	}
	for n, member := range bed.Members {
		go r.store.follow(ctx, member.Name, bed.Clients[n])
	}
	return r
}

func (r *randomRun) schedule(duration time.Duration) []step {
	var possible []int
	for n, kind := range kinds() {
		if !kind.etcdOnly || len(r.faults.Members) > 1 {
			possible = append(possible, slices.Repeat([]int{n}, kind.weight)...)
		}
	}
	return draw(r.seed, duration, possible, len(r.faults.Members), len(r.servers))
}

// converge makes a last write, and gives the first cache that does not reach it. Writes with no answer may still take
// effect meanwhile, so each cache is compared with a new consistent LIST.
func (r *randomRun) converge() *history.Contradiction {
	t := r.t
	t.Must(r.faults.unhealed, "healing the faults")
	try := func(at server, do func(context.Context, client) history.Operation) history.Operation {
		t.Must(r.faults.Health(), "after the faults")
		ctx, cancel := context.WithTimeout(t.Context(), longTimeout)
		defer cancel()
		return do(ctx, client{workload: r.clients, server: at})
	}
	list := func(at server, freshness history.Freshness, query wire.Query) history.Operation {
		return try(at, func(ctx context.Context, c client) history.Operation {
			return c.listAs(ctx, history.Operation{Server: at.name, Verb: history.List, Freshness: freshness}, query)
		})
	}
	stuck := func(code report.Violation, format string, args ...any) *history.Contradiction {
		message := fmt.Sprintf("%s after the last fault, ", recovery) + fmt.Sprintf(format, args...)
		return &history.Contradiction{Finding: history.Finding{Violation: code, Message: message, At: time.Now().Add(-recovery)}}
	}
	for n, at := range r.servers {
		var last history.Operation
		if !t.Wait(recovery, func() bool {
			last = list(at, history.Consistent, wire.Query{})
			return last.Response == history.Succeeded
		}) {
			return stuck(violation.RequestRefused, "%s answers no consistent LIST", at.name)
		}
		last = try(at, func(ctx context.Context, c client) history.Operation {
			return c.write(ctx, history.Create, history.Object{Key: history.Key{Name: fmt.Sprint("last-", n)}})
		})
		if last.Response != history.Succeeded {
			t.Retryf("a write after the last fault did not succeed: %s", last)
		}
		if !t.Wait(recovery, func() bool { return list(at, history.AnyState, wire.Query{RV: wire.AnyRV}).RV >= last.RV }) {
			return stuck(violation.CacheFrozen, "the watch cache of %s has not reached the write at %s", at.name, last.RV)
		}
		current := func() bool {
			now := list(at, history.Consistent, wire.Query{})
			return now.Response == history.Succeeded && maps.Equal(versions(now.Objects), versions(r.informers[n].Objects()))
		}
		if !t.Wait(recovery, current) {
			return stuck(violation.InformerStale, "an informer at %s does not hold what a consistent LIST has", at.name)
		}
	}
	// The store's history must cover all that any client has seen.
	newest := newestObject(r.clients.run)
	if !t.Wait(recovery, func() bool { slowest, _ := r.store.progress(); return slowest >= newest }) {
		found := stuck(violation.Stalled, "a watch at one of the store's members has not reached the write at %s", newest)
		found.InStore = true
		return found
	}
	return nil
}

func versions(objects []history.Object) map[string]history.RV {
	byName := map[string]history.RV{}
	for _, object := range objects {
		byName[object.Name] = object.RV
	}
	return byName
}

func newestObject(run history.Run) (newest history.RV) {
	for _, o := range run.Operations {
		for _, object := range o.Objects {
			newest = max(newest, object.RV)
		}
	}
	return newest
}

func (r *randomRun) judge(took time.Duration) []*history.Contradiction {
	run := &r.clients.run
	run.Store = r.store.recorded()
	start := time.Now()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute+took)
	defer cancel()
	stale, undecided := history.Linearizable(ctx, run.Operations)
	all := history.Replay(*run)
	if stale != nil {
		all = append(all, stale)
	}
	// A later finding may only follow from an earlier one.
	slices.SortStableFunc(all, func(a, b *history.Contradiction) int { return a.At.Compare(b.At) })
	r.t.Notef("%d operations (%.0f a second) and %d watches were judged in %s",
		len(run.Operations), float64(len(run.Operations))/took.Seconds(), len(run.Watches), trial.Round(time.Since(start)))
	if len(all) == 0 && undecided != nil {
		r.t.Errorf("%v", undecided)
	}
	return all
}

func (r *randomRun) fail() {
	found := r.found[0]
	for _, further := range r.found[1:] {
		r.t.Notef("also %s, %s later: %s", further.Violation, trial.Round(further.At.Sub(found.At)), further.Message)
	}
	seen := trial.Exchange{Request: fmt.Sprint("the run with the seed ", r.seed), Sent: found.At}
	for _, fault := range r.faults.timeline {
		if fault.At.After(found.At.Add(-faultsShown)) && fault.At.Before(found.At.Add(longTimeout)) {
			seen.Timeline = append(seen.Timeline, fault)
		}
	}
	for _, entry := range found.Evidence {
		kind := report.MomentEvent
		if entry.Write {
			kind = report.MomentWrite
		}
		seen.Timeline = append(seen.Timeline, wire.TimelineEntry{At: entry.At, Kind: kind, Text: entry.Text})
	}
	r.save()
	r.t.InEtcd = found.InStore
	r.t.Check(seen, &found.Finding)
}

// save keeps the whole history among the cell's logs.
func (r *randomRun) save() {
	name := fmt.Sprintf("history-%d.json", r.seed)
	data, err := json.Marshal(struct {
		history.Run
		Faults []wire.TimelineEntry
	}{r.clients.run, r.faults.timeline})
	if err == nil {
		err = os.WriteFile(filepath.Join(r.faults.LogDir, name), data, 0o644)
	}
	if err != nil {
		r.t.Notef("the history could not be saved: %v", err)
		return
	}
	r.t.Notef("the whole history is in %s, among the cell's logs", name)
}

// expectEnough keeps a run that tested little from passing.
func (r *randomRun) expectEnough(duration time.Duration) {
	writes, landed := 0, 0
	for _, o := range r.clients.run.Operations {
		if o.Verb.Writes() && o.Response == history.Succeeded {
			writes++
		}
	}
	var absent []string
	for _, kind := range kinds() {
		if landed += r.faults.landed[kind.name]; r.faults.landed[kind.name] == 0 {
			absent = append(absent, kind.name)
		}
	}
	r.t.Notef("%d writes succeeded, and %d of %d faults landed", writes, landed, len(r.steps))
	if len(absent) > 0 {
		r.t.Notef("not injected: %s", strings.Join(absent, ", "))
	}
	switch {
	case landed == 0 || 2*landed < len(r.steps):
		r.t.Errorf("only %d of %d faults landed", landed, len(r.steps))
	case float64(writes) < leastWrites*duration.Seconds():
		r.t.Errorf("only %d writes succeeded in %s", writes, duration)
	case !slices.ContainsFunc(r.clients.run.Watches, func(s history.Stream) bool { return len(s.Events) > 0 }):
		r.t.Errorf("no watch delivered an event")
	}
}
