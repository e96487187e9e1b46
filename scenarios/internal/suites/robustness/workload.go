package robustness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// Few names make the clients meet.
	names = 8
	// namePrefix tells their objects from those of a cluster's controllers.
	namePrefix = "object-"
	// These are the clients of each API server. Those that read only its cache go on while its store is out of reach.
	writers, cacheReaders, watchers = 10, 2, 2
	// requestPause holds the clients to some 700 requests a second.
	requestPause = 30 * time.Millisecond
	// A client that gives up early soon shows a server that is back. One that waits meets what a server does on waking up.
	shortTimeout, longTimeout = time.Second, 6 * time.Second
	pageSize                  = 3
	longestWatch              = 8 * time.Second
)

// server is an API server as the clients see it. It retries nothing, so each operation is one request.
type server struct {
	name string
	// watched is configMaps on the connection of the readers.
	configMaps, watched wire.Collection
	readers             *slowReaders
}

// workload is concurrent clients, and the record of all that they do.
type workload struct {
	lastWrite atomic.Int64
	// known has the last state of each object that any client has seen, and newest the last resourceVersion.
	known  sync.Map
	newest atomic.Uint64

	mu  sync.Mutex
	run history.Run
}

// start runs the clients until the context ends.
func (w *workload) start(ctx context.Context, running *group, seed int64, servers []server) {
	stream := uint64(0)
	for _, at := range servers {
		for n := range writers + cacheReaders + watchers {
			stream++
			c := client{w, at, rand.New(rand.NewPCG(uint64(seed), stream))}
			act := c.request
			if n >= writers+cacheReaders {
				act = c.watch
			} else if n >= writers {
				act = c.readCache
			}
			running.Go(func() {
				for clock.Sleep(ctx, requestPause) == nil {
					act(ctx)
				}
			})
		}
	}
}

func (w *workload) record(o history.Operation, err error) history.Operation {
	o.Answered = time.Now()
	switch code := wire.Code(err); {
	case err == nil:
		o.Response = history.Succeeded
		w.newest.Store(max(w.newest.Load(), uint64(o.RV)))
	case code == http.StatusNotFound && o.Verb != history.List && o.Verb != history.Create:
		o.Response = history.NotFound
	case code == http.StatusConflict && o.Verb.Writes():
		o.Response = history.Conflict
	default:
		o.Response = history.Unknown
	}
	if err != nil {
		o.RV, o.Objects = 0, nil
	}
	for _, object := range o.Objects {
		w.known.Store(object.Name, object)
	}
	if o.Response == history.NotFound || o.Verb == history.Delete && err == nil {
		w.known.Delete(o.Name)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.Operations = append(w.run.Operations, o)
	return o
}

// client makes one request at a time, at one server.
type client struct {
	*workload
	server
	random *rand.Rand
}

func (c client) request(ctx context.Context) {
	timeout := shortTimeout
	if c.random.IntN(3) == 0 {
		timeout = longTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	name := fmt.Sprint(namePrefix, c.random.IntN(names))
	last, exists := c.known.Load(name)
	switch choice := c.random.IntN(100); {
	case choice < 25:
		c.get(ctx, name)
	case choice < 55:
		c.list(ctx)
	case !exists:
		c.write(ctx, history.Create, history.Object{Key: history.Key{Name: name}})
	case choice < 88:
		c.write(ctx, history.Update, last.(history.Object))
	default:
		c.write(ctx, history.Delete, last.(history.Object))
	}
}

// readCache asks for what any client has seen, or for whatever the cache has.
func (c client) readCache(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, shortTimeout/4)
	defer cancel()
	o, query := history.Operation{Server: c.name, Verb: history.List, Freshness: history.AnyState}, wire.Query{RV: wire.AnyRV}
	if recent := history.RV(c.newest.Load()); recent > 0 && c.random.IntN(2) == 0 {
		o.Freshness, o.At, query = history.NotOlderThan, recent, wire.Query{RV: recent.String(), NotOlderThan: true}
	}
	c.listAs(ctx, o, query)
}

func (c client) get(ctx context.Context, name string) {
	o := history.Operation{Server: c.name, Verb: history.Get, Name: name, Sent: time.Now()}
	found, err := c.configMaps.Get(ctx, name)
	o.RV, o.Objects = found.RV, []history.Object{found}
	c.record(o, err)
}

// write demands to find the object as it was last seen.
func (c client) write(ctx context.Context, verb history.Verb, last history.Object) history.Operation {
	o := history.Operation{Server: c.name, Verb: verb, Name: last.Name, Over: last.WriteID}
	request := wire.Request{Method: http.MethodDelete, Path: c.configMaps.Path(last.Name)}
	if verb == history.Delete {
		request.Body = metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: new(last.RV.String())}}
		o.Sent = time.Now()
		return c.record(o, c.configMaps.Client.Do(ctx, request, nil))
	}
	o.Write = history.WriteID(c.lastWrite.Add(1))
	body := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: last.Name, Annotations: map[string]string{wire.WriteIDAnnotation: fmt.Sprint(o.Write)}}}
	if request.Method, request.Body = http.MethodPut, &body; verb == history.Create {
		request.Method, request.Path = http.MethodPost, c.configMaps.Path()
	} else {
		body.ResourceVersion = last.RV.String()
	}
	o.Sent = time.Now()
	stored, err := c.configMaps.Object(ctx, request)
	o.RV, o.Objects = stored.RV, []history.Object{stored}
	return c.record(o, err)
}

// list asks in any of the ways in which a LIST can be asked for.
func (c client) list(ctx context.Context) history.Operation {
	o := history.Operation{Server: c.name, Verb: history.List, Freshness: history.Consistent}
	recent := history.RV(c.newest.Load())
	var query wire.Query
	switch choice := c.random.IntN(6); {
	case choice == 0:
		query.Limit = pageSize
	case choice == 1:
		o.Freshness, query.RV = history.AnyState, wire.AnyRV
	case choice == 2 && recent > 0:
		o.Freshness, o.At, query.RV, query.NotOlderThan = history.NotOlderThan, recent, recent.String(), true
	case choice == 3 && recent > 0:
		o.At = recent - min(history.RV(c.random.IntN(50)), recent-1)
		o.Freshness, query.RV, query.Exact = history.Exact, o.At.String(), true
	}
	return c.listAs(ctx, o, query)
}

// listAs takes all the pages for one operation, which is at the resourceVersion of the first.
func (c client) listAs(ctx context.Context, o history.Operation, query wire.Query) history.Operation {
	o.Sent = time.Now()
	page, err := c.configMaps.List(ctx, query)
	o.RV, o.Objects = page.RV, page.Items
	for err == nil && page.Continue != "" && len(o.Objects) <= 2*names {
		page, err = c.configMaps.List(ctx, wire.Query{Limit: query.Limit, Continue: page.Continue})
		o.Objects = append(o.Objects, page.Items...)
	}
	return c.record(o, err)
}

// watch follows a LIST or streams one, for some seconds in which it resumes after every break and after one of its own.
func (c client) watch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(1+c.random.Int64N(int64(longestWatch))))
	defer cancel()
	query, from := wire.Query{Stream: true}, history.RV(0)
	if c.random.IntN(3) > 0 {
		list := c.list(ctx)
		if list.Response != history.Succeeded {
			return
		}
		query, from = wire.Query{RV: list.RV.String(), Bookmarks: true}, list.RV
	}
	// A server sends a bookmark 2 s before the end of a watch.
	query.Timeout = time.Duration(3+c.random.IntN(5)) * time.Second
	watch := c.watched.Watch(ctx, query, wire.ThroughRestarts)
	defer time.AfterFunc(time.Duration(c.random.Int64N(int64(longestWatch))), watch.Disconnect).Stop()
	for watch.Recording().Err == nil && clock.Sleep(ctx, requestPause) == nil {
		continue
	}
	watch.Stop()
	c.recordWatch(watch.Recording(), from)
}

// recordWatch takes a streaming list for a consistent LIST and a watch from it.
func (c client) recordWatch(r wire.Recording, from history.RV) {
	events := r.Events
	c.mu.Lock()
	defer c.mu.Unlock()
	if from == 0 {
		state, later, complete := history.InitialState(events, r.Sent)
		if !complete {
			return
		}
		from, events = state.RV, later
		c.run.Operations = append(c.run.Operations, history.Operation{
			Server: c.name, Verb: history.List, Freshness: history.Consistent,
			Sent: state.Sent, Answered: state.Answered, Response: history.Succeeded, RV: state.RV, Objects: state.Items,
		})
	}
	c.run.Watches = append(c.run.Watches, history.Stream{Of: c.name, From: from, Events: events})
}
