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

// Refusal names a setting of the cell that the backend cannot honour, or for Auto, that neither can.
// It is for planning: it starts nothing and asks no engine.
func Refusal(cell matrix.Cell, backend Backend) error {
	backend, err := ParseBackend(string(backend))
	if err != nil {
		return err
	}
	if backend == Process {
		return Process.driver().Refusal(cell)
	}
	kindErr, processErr := Kind.driver().Refusal(cell), Process.driver().Refusal(cell)
	switch {
	case kindErr == nil || backend == Auto && processErr == nil:
		return nil
	case processErr == nil:
		return fmt.Errorf("%w: use --backend process or auto", kindErr)
	case backend == Kind:
		return kindErr
	case cluster.RefuseWiring(cell) != nil:
		return processErr // What else kind would refuse is no news.
	default:
		return fmt.Errorf("no backend can run it: %w, and %w", kindErr, processErr)
	}
}

// Choose settles on Kind or Process for a cell, and says why. Auto takes Kind if that can honour the cell,
// an engine answers, and the images are there or can be pulled. To find that out, it pulls them.
// A backend that is asked for by name is never swapped for the other.
func Choose(ctx context.Context, cell matrix.Cell, opts Options) (backend Backend, reason string, err error) {
	if err := Refusal(cell, opts.Backend); err != nil {
		return "", "", err
	}
	if backend, _ = ParseBackend(string(opts.Backend)); backend != Auto {
		return backend, "it was asked for", nil
	}
	if opts, err = opts.withBinaries(); err != nil {
		return "", "", err
	}
	obstacle := againstKind(cell)
	if obstacle == nil {
		if reason, obstacle = kind.Ready(ctx, opts.spec(cell)); obstacle == nil {
			return Kind, reason, nil
		}
	}
	if ctx.Err() != nil {
		return "", "", context.Cause(ctx)
	}
	if Process.driver().Refusal(cell) != nil {
		return "", "", errors.Join(errors.New("only kind can run a cell that names images"), obstacle)
	}
	return Process, obstacle.Error(), nil
}

// againstKind is why Auto does not even ask for an engine. A scenario that kind would skip is reason enough.
func againstKind(cell matrix.Cell) error {
	if err := Kind.driver().Refusal(cell); err != nil || Process.driver().Refusal(cell) != nil {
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
