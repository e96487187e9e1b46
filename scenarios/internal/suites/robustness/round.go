package robustness

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/internal/panics"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/testbed"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// round is a stretch of robustness/random: clients work in a new namespace under faults, all is healed, and the history is judged.
type round struct {
	t        *suite.T
	seed     int64
	duration time.Duration
	steps    []step

	servers   []server
	clients   *workload
	informers []*wire.Informer
	store     *storeWatch
	faults    *injector

	// ran is for how long the clients worked.
	ran, judging time.Duration
	// found is empty unless the round failed. The earliest comes first.
	found []*history.Contradiction
}

func runRound(t *suite.T, bed *testbed.Testbed, seed int64, duration time.Duration, steps []step) *round {
	r := &round{t: t, seed: seed, duration: duration, steps: steps, clients: &workload{}}
	ctx, end := context.WithCancel(wire.WithoutTrace(t.Context()))
	defer end()
	r.connect(ctx, bed)
	var followers, clients group
	for n, member := range bed.Members {
		followers.Go(func() { r.store.follow(ctx, member.Name, bed.Clients[n]) })
	}

	busy, stop := context.WithCancel(ctx)
	defer stop()
	r.clients.start(busy, &clients, seed, r.servers)
	r.clients.startReading(busy, &clients, bed)
	r.store.startResuming(busy, &clients, seed, bed)
	began := time.Now()
	unhealed := r.faults.run(ctx, steps)
	t.Sleep(duration - time.Since(began))
	bed.OpenGates()
	stop()
	t.Must(clients.Wait(), "running the clients")
	r.ran = time.Since(began)

	defer r.judgeIfCutShort()
	// A member that has died keeps its API server from starting again.
	t.Must(cmp.Or(bed.Health(), unhealed), "after the faults")
	unconverged := r.converge()
	end()
	t.Must(followers.Wait(), "watching the store")
	if r.judge(); unconverged != nil {
		r.found = append(r.found, unconverged)
	}
	return r
}

// connect makes the round's namespace, and starts an informer at each API server.
func (r *round) connect(ctx context.Context, bed *testbed.Testbed) {
	t := r.t
	namespaces := wire.Collection{Client: t.Connect(bed.APIServers[0].Config), Resource: corev1.SchemeGroupVersion.WithResource("namespaces")}
	namespace, err := namespaces.Object(ctx, wire.Request{
		Method: http.MethodPost, Path: namespaces.Path(), Body: corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "robustness-"}},
	})
	t.Must(err, "making a namespace")
	for _, at := range bed.APIServers {
		collection := wire.Collection{Client: t.Connect(at.Config), Resource: suite.ConfigMaps().Resource, Namespace: namespace.Name, Prefix: namePrefix}
		informer, err := collection.Inform(ctx, "", wire.AllowStreaming)
		t.Must(err, "starting an informer")
		readers := &slowReaders{}
		config, err := readers.before(ctx, at.Config)
		t.Must(err, "connecting to "+at.Name)
		watched := collection
		collection.Client, watched.Client = collection.Client.WithoutRetries(), t.Connect(config).WithoutRetries()
		r.servers, r.informers = append(r.servers, server{at.Name, collection, watched, readers}), append(r.informers, informer)
	}
	r.store = newStoreWatch(bed, etcdcheck.Prefix(bed.Members[0].Etcd, "configmaps", namespace.Name, namePrefix), namespace.RV)
	r.faults = &injector{Testbed: bed, servers: r.servers, store: r.store, landed: map[string]int{}}
}

func (r *round) judge() {
	run := &r.clients.run
	run.Store = r.store.recorded()
	start := time.Now()
	ctx, cancel := context.WithTimeout(r.t.Context(), judgingLimit)
	defer cancel()
	stale, undecided := history.Linearizable(ctx, run.Operations)
	r.found = slices.DeleteFunc(append(history.Replay(*run), stale, history.FreshStoreReads(*run)), func(c *history.Contradiction) bool { return c == nil })
	// A later finding may only follow from an earlier one.
	slices.SortStableFunc(r.found, func(a, b *history.Contradiction) int { return a.At.Compare(b.At) })
	if r.judging = time.Since(start); len(r.found) == 0 && undecided != nil {
		r.t.Errorf("%v", undecided)
	}
}

// judgeIfCutShort keeps an error or a retry from hiding a failure. The store's history may not be whole then, so nothing
// is compared with it.
func (r *round) judgeIfCutShort() {
	if r.judging > 0 || r.t.Context().Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), judgingLimit)
	defer cancel()
	stale, _ := history.Linearizable(ctx, r.clients.run.Operations)
	if stale = cmp.Or(stale, history.FreshStoreReads(r.clients.run)); stale != nil {
		r.found = append(r.found, stale)
		r.t.Finally(r.fail)
	}
}

// judgingLimit is some hundred times what a round takes to judge.
const judgingLimit = 90 * time.Second

// group runs goroutines, and turns a panic of one into an error.
type group struct{ running errgroup.Group }

func (g *group) Go(run func()) {
	g.running.Go(func() error { return panics.Catch(func() error { run(); return nil }) })
}

func (g *group) Wait() error { return g.running.Wait() }
