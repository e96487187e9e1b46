package clientrun

import (
	"context"
	"fmt"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/controllercheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Injected says that the point's fault has landed, and what it was.
func (r *Replay) Injected(format string, args ...any) {
	description := fmt.Sprintf(format, args...)
	r.recorder.notef(report.MomentFault, "%s", description)
	r.landed.Store(&landing{description, time.Now()})
}

// Kill ends the program with SIGKILL, and returns when it is gone.
func (r *Replay) Kill() {
	r.stopProgram(target.ErrKilled)
	r.recorder.restarted()
}

// Restart starts a program that was killed, and returns when it watches again or has had the time to.
func (r *Replay) Restart() {
	// This only saves waiting for the dead process's lease to expire.
	leases := wire.Collection{Client: r.runner.cluster.client, Resource: coordinationv1.SchemeGroupVersion.WithResource("leases"), Namespace: r.tenant.namespace}
	r.Must(leases.Client.Do(r.Context(), wire.Request{Method: http.MethodDelete, Path: leases.Path()}, nil), "releasing the program's leases")
	r.recorder.locked(func() { r.recorder.connected = false })
	r.Start()
	r.wait(startLimit, r.isWatching)
}

// WriteFirst has another writer change the object, and change it back, before the program's write arrives.
func (r *Replay) WriteFirst(call *WriteCall) error {
	return touch(call.call.Context(), r.runner.cluster.collectionAt(call.object), call.object.name)
}

// TouchWorkload does that to the workload's objects, which has a controller look at them again.
func (r *Replay) TouchWorkload() {
	for _, object := range r.made {
		in, err := r.runner.cluster.collectionOf(object, r.tenant.namespace)
		if err == nil {
			err = touch(r.Context(), in, object.GetName())
		}
		if wire.Code(err) != http.StatusNotFound {
			r.Must(err, "annotating "+object.GetName())
			r.recorder.notef(report.MomentWrite, "another writer annotates the %s %s, and undoes that", object.GetKind(), object.GetName())
		}
	}
}

func touch(ctx context.Context, in wire.Collection, name string) error {
	type fields = map[string]any
	for _, value := range []any{"true", nil} {
		patch := fields{"metadata": fields{"annotations": fields{controllercheck.TouchAnnotation: value}}}
		if err := in.Client.Do(ctx, wire.Request{Method: http.MethodPatch, Path: in.Path(name), Body: patch}, nil); err != nil {
			return err
		}
	}
	return nil
}

// HoldWatchesFrom passes a write on. If the server takes it, stored is called, and the events of its type are kept from
// the program until ReleaseWatchesAfter.
func (r *Replay) HoldWatchesFrom(write *WriteCall, stored func()) {
	r.injector.set(Fault{holdEvents: true, only: write.Resource})
	var taken bool
	// Forwarding panics if the program hangs up.
	defer func() {
		if taken {
			stored()
		} else {
			r.injector.set(Fault{atWrite: r.meet})
		}
	}()
	write.forward(func(status int) { taken = status < http.StatusMultipleChoices })
}

// RewindTo puts the program's API server back to when a step was taken, until ReleaseWatchesAfter. As with a real
// one that lags, only a LIST at resourceVersion 0 is old.
func (r *Replay) RewindTo(step int) {
	r.injector.set(Fault{holdEvents: true, Refuse: func(call *proxy.Call) (proxy.Refusal, bool) {
		if listsAtAnyRV(call) {
			call.Query.Set("resourceVersion", r.revisions[step].String())
			call.Query.Set("resourceVersionMatch", "Exact")
		}
		return proxy.Refusal{}, false
	}})
}

func listsAtAnyRV(call *proxy.Call) bool {
	return call.IsList() && call.Query.Get("resourceVersion") == wire.AnyRV
}

// ReleaseWatchesAfter lets the program act on what it knows for some time, and then catch up.
func (r *Replay) ReleaseWatchesAfter(lag time.Duration) {
	r.observe(lag)
	r.injector.set(Fault{})
	r.recorder.notef(report.MomentFault, "its watches catch up")
}
