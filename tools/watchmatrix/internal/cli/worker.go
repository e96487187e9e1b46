package cli

import (
	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

func newWorkerCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:    worker.Command,
		Short:  "Run one cell on behalf of \"watchmatrix run\"",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return worker.Serve(command.Context(), app.stdin, app.stderr)
		},
	}
}
