package suite

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Findings is what the scenarios of one session have found out about their target, and tell each other.
type Findings struct {
	// Chosen are the resources that the user has named. With none, all are meant.
	Chosen []apiserver.Resource

	// SomeServersFail is set once some requests, at random, are known to reach a faulty API server.
	SomeServersFail atomic.Bool
	// ProxyBuffers is set once a reverse proxy is known to hold back every watch.
	ProxyBuffers atomic.Bool
	// Restored is set once the store is known to have gone back under the API servers. Comparing is held while the
	// caches are compared with the store, and Compared is set once they have been.
	Restored, Compared atomic.Bool
	Comparing          sync.RWMutex
	ProgressProbed     sync.Once

	// progress is the last finding on each connection. An earlier one may be of an attempt that did not count.
	progress sync.Map
	paced    sync.Map
	// endlessStreams has the types whose streaming lists have been shown not to end.
	endlessStreams sync.Map
	resources      atomic.Pointer[[]apiserver.Resource]

	findReplicas sync.Once
	replicas     *apiserver.Replicas
}

// RecordProgress notes how the caches follow the store on one connection.
func (f *Findings) RecordProgress(on *wire.Client, found diagnosis.Progress) {
	f.progress.Store(on, found)
}

// Progress is the worst that any connection has shown.
func (f *Findings) Progress() diagnosis.Progress {
	for _, progress := range []diagnosis.Progress{diagnosis.Unasked, diagnosis.Unanswered, diagnosis.Prompt, diagnosis.Answered} {
		for _, found := range f.progress.Range {
			if found == progress {
				return progress
			}
		}
	}
	return ""
}

// SharedPace is the client with a limit on its rate, which all callers share.
func (f *Findings) SharedPace(client *wire.Client) *wire.Client {
	paced, _ := f.paced.LoadOrStore(client, client.WithQPS(readRate))
	return paced.(*wire.Client)
}

// Replicas finds the API servers behind the target's address, once.
func (e Env) Replicas(ctx context.Context) *apiserver.Replicas {
	e.Known.findReplicas.Do(func() { e.Known.replicas = apiserver.FindReplicas(ctx, e.Client) })
	return e.Known.replicas
}

// Resources gives what discovery last showed, and asks only if it has not been asked.
func (e Env) Resources(ctx context.Context) ([]apiserver.Resource, error) {
	if all := e.Known.resources.Load(); all != nil {
		return *all, nil
	}
	return e.Discover(ctx)
}

// Discover asks what the server serves now.
func (e Env) Discover(ctx context.Context) ([]apiserver.Resource, error) {
	all, err := apiserver.Resources(ctx, e.Client)
	if err == nil {
		e.Known.resources.Store(&all)
	}
	return all, err
}
