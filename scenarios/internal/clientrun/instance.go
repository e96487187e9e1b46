package clientrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

// restartPause is shorter than a kubelet's, which would only make a scenario longer.
const restartPause = time.Second

// instance is one process of the program, with its share of the cluster, its fault proxy and its output.
type instance struct {
	tenant   *tenant
	endpoint *endpoint
	injector *injector
	recorder *recorder
	writes   *writeLog
	output   *output

	// stop ends the process that was started last, for a cause, and returns when it is gone.
	stop atomic.Pointer[func(error)]
	// exit is set once the program has ended by itself, even with success, and will not be started again.
	exit atomic.Pointer[error]
	// cleanups run last in, first out.
	cleanups []func()
}

// newInstance does not start the program yet. The name is that of its log, and tested picks the types that faults are about.
func (r *Runner) newInstance(ctx context.Context, name string, server *rest.Config, tested func(schema.GroupResource) bool) (_ *instance, err error) {
	in := &instance{output: newOutput(r.outputLimiter)}
	defer func() {
		if err != nil {
			in.close()
		}
	}()
	select {
	case in.tenant = <-r.tenants:
		in.onClose(func() {
			// Pods must not stay on the node. What this leaves, the next instance removes.
			_ = in.tenant.clear(ctx)
			r.tenants <- in.tenant
		})
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := in.tenant.reset(ctx); err != nil {
		return nil, err
	}
	if err := r.cluster.apply(ctx, r.program.Apply, in.tenant.namespace); err != nil {
		return nil, err
	}
	if r.program.LogDir != "" {
		log, err := os.OpenFile(filepath.Join(r.program.LogDir, "client-"+name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		if err != nil {
			return nil, fmt.Errorf("opening the program's log: %w", err)
		}
		in.output.log = log
		in.onClose(func() { _ = log.Close() })
	}
	in.recorder = &recorder{namespace: in.tenant.namespace}
	in.writes = newWriteLog(in.tenant, in.recorder)
	in.onClose(func() {
		if len(in.writes.writes()) > 0 {
			r.wrote.Store(true)
		}
	})
	in.injector = newInjector(tested, in.recorder, in.writes, in.tenant.isolate)
	in.endpoint, err = in.openEndpoint(ctx, server, r.program.TempDir, in.injector.handle)
	return in, err
}

func (in *instance) onClose(cleanup func()) { in.cleanups = append(in.cleanups, cleanup) }

// close stops the program, and releases all that the instance has.
func (in *instance) close() {
	for _, cleanup := range slices.Backward(in.cleanups) {
		cleanup()
	}
}

// start runs the program, and with restart, does so again whenever it ends.
func (in *instance) start(ctx context.Context, run target.Program, restart bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	stop := func(cause error) {
		cancel(cause)
		running.Wait()
	}
	in.onClose(func() { stop(nil) })
	defer in.stop.Store(&stop)
	running.Go(func() {
		for {
			err := in.output.capture(ctx, run, in.endpoint.env)
			if ctx.Err() != nil {
				return
			}
			err = cmp.Or(err, errors.New("exit status 0"))
			in.recorder.notef(report.MomentError, "the program ends with %v", err)
			if !restart {
				in.exit.Store(&err)
				return
			}
			in.recorder.restarted()
			if clock.Sleep(ctx, restartPause) != nil {
				return
			}
		}
	})
}

func (in *instance) stopProgram(cause error) {
	if stop := in.stop.Load(); stop != nil {
		(*stop)(cause)
	}
}

func (in *instance) exited() bool { return in.exit.Load() != nil }

func (in *instance) hasWatched() bool { return len(in.recorder.watchScopes()) > 0 }

// commandNotFound tells whether a shell has said that it has no such command.
func commandNotFound(err error) bool {
	status, ok := errors.AsType[*exec.ExitError](err)
	return ok && status.ExitCode() == 127
}
