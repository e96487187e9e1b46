package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/e2e"
)

func newCleanCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove the clusters that were kept or left over",
		Long: `Remove the clusters that "run --keep" kept, and those of runs that were killed.
Clusters of live runs, other kind clusters, images and cached servers stay.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return app.clean(command.Context()) },
	}
}

func (a *app) clean(ctx context.Context) error {
	store, err := newStore("", a.stderr)
	if err != nil {
		return err
	}
	printLine := func(format string, args ...any) { fmt.Fprintf(a.stdout, format+"\n", args...) }
	return e2e.Clean(ctx, e2e.Options{Binaries: store, Logf: printLine})
}
