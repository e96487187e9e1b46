package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
)

func registerSource(command *cobra.Command, source *string) {
	command.Flags().StringVar(source, "source", "",
		"the `source` of servers that are not cached: auto, download or build (default: $WATCHMATRIX_SOURCE, or auto)")
	completeWith(command, "source", binaries.Auto, binaries.Download, binaries.Build)
}

// newStore opens the cache. With no source it takes the environment's.
func newStore(source string, progress io.Writer) (*binaries.Store, error) {
	store, err := binaries.New(binaries.Options{Source: binaries.Source(source), Progress: progress})
	return store, usage(err)
}
