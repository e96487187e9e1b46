// Package e2e starts the real control plane of a cell and gives it to scenarios as a Target.
package e2e

import (
	"context"
	"errors"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// Options say how a cell is started. The zero value works.
type Options struct {
	Backend Backend
	// Name is the cluster's name, as Resolve gives it. By default it gets a new one.
	Name string
	// LogDir receives the servers' logs. By default they are removed with the cluster. Those of a cell that has a shell
	// line of the user's or a secret in a flag get there redacted, at Stop and at SaveLogs.
	LogDir string
	// Binaries gives the servers, and its folder holds each cluster's keys and data. By default the environment sets it up.
	Binaries *binaries.Store
	// Keep lets the servers outlive this process. Stop and Remove still end them.
	Keep bool
	// Exec is a shell line for Cluster.Exec. A kind cluster then gets a pod network.
	Exec string
	// Logf is told of a slow step, and of a mishap that is no error. By default nobody is.
	Logf func(format string, args ...any)
}

// Prepare gets the binaries or images that Start needs, which may take minutes the first time.
// Calling it is optional: it lets the caller keep that time out of Start's deadline.
func Prepare(ctx context.Context, cell matrix.Cell, opts Options) error {
	opts, _, err := Resolve(ctx, cell, opts)
	if err != nil {
		return err
	}
	return opts.Backend.driver().Prepare(ctx, opts.spec(cell))
}

// Start starts a cell and returns when it is ready. It reads the versions and gates back from the running
// servers, and fails if they are not what the cell asks for. After an error nothing is left running.
// The context bounds the start, not the cluster's life.
func Start(ctx context.Context, cell matrix.Cell, opts Options) (*Cluster, error) {
	opts, _, err := Resolve(ctx, cell, opts)
	if err != nil {
		return nil, err
	}
	state, err := cluster.Claim(opts.Binaries.Dir(), opts.Name, string(opts.Backend))
	if err != nil {
		return nil, err
	}
	spec := opts.spec(cell)
	spec.StateDir = state.Dir
	logs := newLogs(cell, opts, state)
	spec.LogDir = logs.written
	running, err := opts.Backend.driver().Create(ctx, spec)
	if err != nil {
		err = errors.Join(logs.redactError(err), logs.save())
	}
	if errors.Is(err, cluster.ErrLeftBehind) {
		return nil, errors.Join(err, state.Release())
	} else if err != nil {
		return nil, errors.Join(err, opts.deleteState(state))
	}
	c := &Cluster{state: state, running: running, logs: logs, opts: opts}
	if c.environment, err = observe(ctx, running, cell); err != nil {
		return nil, errors.Join(logs.redactError(err), c.Health(ctx), c.Stop(context.WithoutCancel(ctx)))
	}
	c.environment = redact.Fields(logs.redactor.Preserving(), c.environment)
	c.environment.Backend = string(opts.Backend)
	return c, nil
}

func (o Options) withDefaults() (_ Options, err error) {
	if o.Name == "" {
		o.Name = cluster.NewName()
	}
	if o.Logf == nil {
		o.Logf = func(string, ...any) {}
	}
	if o.Binaries == nil {
		o.Binaries, err = binaries.New(binaries.Options{})
	}
	return o, err
}

func (o Options) spec(cell matrix.Cell) cluster.Spec {
	pods := o.Exec != "" || cell.Client != nil || !cell.APIService.IsZero()
	return cluster.Spec{Cell: cell, Name: o.Name, Binaries: o.Binaries, Detach: o.Keep, PodNetwork: pods, Logf: o.Logf}
}
