package e2e

import (
	"context"
	"errors"
	"fmt"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/e2e/internal/kind"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// Validate names a setting of the cell that the backend cannot honour, or for Auto, that neither can.
// It is for planning: it starts nothing and asks no engine.
func Validate(cell matrix.Cell, backend Backend) error {
	backend, err := ParseBackend(string(backend))
	if err != nil {
		return err
	}
	if err := cluster.ValidateAPIService(cell); err != nil {
		return err
	}
	if backend == Process {
		return Process.driver().Validate(cell)
	}
	kindErr, processErr := Kind.driver().Validate(cell), Process.driver().Validate(cell)
	switch {
	case kindErr == nil || backend == Auto && processErr == nil:
		return nil
	case processErr == nil:
		return fmt.Errorf("%w: use --backend process or auto", kindErr)
	case backend == Kind:
		return kindErr
	case cluster.ValidateWiring(cell) != nil:
		return processErr // What else kind would refuse is no news.
	default:
		return fmt.Errorf("no backend can run it: %w, and %w", kindErr, processErr)
	}
}

// Resolve gives the options as Start would use them, and says why it takes that backend. Auto becomes Kind if that can
// honour the cell, an engine answers, and the images are there or can be pulled. To find that out, it pulls them.
// A backend that is asked for by name is never swapped for the other.
func Resolve(ctx context.Context, cell matrix.Cell, opts Options) (_ Options, reason string, err error) {
	if cell.Etcd.IsZero() == cell.Kine.IsZero() || cell.Kubernetes.IsZero() == cell.KCP.IsZero() {
		return Options{}, "", errors.New("a cell needs a version of etcd or else of kine, and one of either Kubernetes or kcp")
	}
	if err := Validate(cell, opts.Backend); err != nil {
		return Options{}, "", err
	}
	if opts, err = opts.withDefaults(); err != nil {
		return Options{}, "", err
	}
	if opts.Backend, _ = ParseBackend(string(opts.Backend)); opts.Backend != Auto {
		return opts, "it was asked for", nil
	}
	if opts.Backend, reason, err = choose(ctx, cell, opts); err != nil {
		return Options{}, "", err
	}
	return opts, reason, nil
}

func choose(ctx context.Context, cell matrix.Cell, opts Options) (backend Backend, reason string, err error) {
	obstacle := againstKind(cell)
	if obstacle == nil {
		if reason, obstacle = kind.Ready(ctx, opts.spec(cell)); obstacle == nil {
			return Kind, reason, nil
		}
	}
	if ctx.Err() != nil {
		return "", "", context.Cause(ctx)
	}
	if Process.driver().Validate(cell) != nil {
		return "", "", errors.Join(errors.New("only kind can run a cell that names images, or installs its apiService"), obstacle)
	}
	return Process, obstacle.Error(), nil
}

// againstKind is why Auto does not even ask for an engine. A scenario that kind would skip is reason enough.
func againstKind(cell matrix.Cell) error {
	if err := Kind.driver().Validate(cell); err != nil || Process.driver().Validate(cell) != nil {
		return err
	}
	selected, _ := cluster.Scenarios(cell) // Whoever runs them reports a bad selection.
	for _, scenario := range selected {
		if scenario.Cost >= scenarios.CostServers {
			return fmt.Errorf("kind cannot start the further servers of %s", scenario.ID)
		}
	}
	return nil
}
