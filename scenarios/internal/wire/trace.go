package wire

import (
	"context"
	"sync"
	"time"
)

// Trace records the delays and retries of the requests that are made under a context.
type Trace struct {
	parent *Trace

	mu       sync.Mutex
	delaying int
	stats    TraceStats
}

// TraceStats is what a trace has recorded.
type TraceStats struct {
	// LastDelay is the last time that a request waited: for a rate limit, for a retry or for the server to come back.
	LastDelay time.Time
	// Retries counts the requests that were retried after a transient error, and LastRetried is the last such error.
	Retries     int
	LastRetried error
	// TransientErrors counts the requests that were throttled, refused by a gateway or cut off.
	TransientErrors int
}

type traceKey struct{}

// WithTrace starts a trace. One that the context already has goes on counting the retries.
func WithTrace(ctx context.Context) (context.Context, *Trace) {
	parent, _ := ctx.Value(traceKey{}).(*Trace)
	trace := &Trace{parent: parent}
	return context.WithValue(ctx, traceKey{}, trace), trace
}

// WithoutTrace is for requests that are meant to meet faults. Their retries say nothing about the target.
func WithoutTrace(ctx context.Context) context.Context {
	return context.WithValue(ctx, traceKey{}, &Trace{})
}

func traceOf(ctx context.Context) *Trace {
	if trace, ok := ctx.Value(traceKey{}).(*Trace); ok {
		return trace
	}
	return &Trace{}
}

// Stats is what has been recorded so far.
func (t *Trace) Stats() (stats TraceStats) {
	t.locked(func() {
		if stats = t.stats; t.delaying > 0 {
			stats.LastDelay = time.Now()
		}
	})
	return stats
}

func (t *Trace) delay(wait func() error) error {
	t.locked(func() { t.delaying++ })
	defer t.locked(func() { t.delaying, t.stats.LastDelay = t.delaying-1, time.Now() })
	return wait()
}

func (t *Trace) countRetry(err error) {
	for ; t != nil; t = t.parent {
		t.locked(func() { t.stats.Retries, t.stats.LastRetried = t.stats.Retries+1, err })
	}
}

func (t *Trace) countTransientError() { t.locked(func() { t.stats.TransientErrors++ }) }

func (t *Trace) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}
