package wire

import (
	"context"
	"sync"
	"time"
)

// Trace records what held up the requests that are made under a context.
type Trace struct {
	parent *Trace

	mu      sync.Mutex
	holds   int
	account Account
}

// Account is what a trace has recorded.
type Account struct {
	// Held is the last moment at which a request waited: for its turn, for another try or for the server's return.
	Held time.Time
	// Resent counts the requests that were sent again after a disturbance, and Why is the last such disturbance.
	Resent int
	Why    error
	// Disturbed counts the requests that were throttled, refused by a gateway or cut off.
	Disturbed int
}

type traceKey struct{}

// WithTrace starts a trace. One that the context already has goes on counting the requests that are sent again.
func WithTrace(ctx context.Context) (context.Context, *Trace) {
	parent, _ := ctx.Value(traceKey{}).(*Trace)
	trace := &Trace{parent: parent}
	return context.WithValue(ctx, traceKey{}, trace), trace
}

func traceOf(ctx context.Context) *Trace {
	if trace, ok := ctx.Value(traceKey{}).(*Trace); ok {
		return trace
	}
	return &Trace{}
}

// Account is what has been recorded so far.
func (t *Trace) Account() (account Account) {
	t.locked(func() {
		if account = t.account; t.holds > 0 {
			account.Held = time.Now()
		}
	})
	return account
}

func (t *Trace) hold(wait func() error) error {
	t.locked(func() { t.holds++ })
	defer t.locked(func() { t.holds, t.account.Held = t.holds-1, time.Now() })
	return wait()
}

func (t *Trace) resend(why error) {
	for ; t != nil; t = t.parent {
		t.locked(func() { t.account.Resent, t.account.Why = t.account.Resent+1, why })
	}
}

func (t *Trace) disturb() { t.locked(func() { t.account.Disturbed++ }) }

func (t *Trace) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}
