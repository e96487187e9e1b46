package cli

import (
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

// completeWith lets the scripts of cobra's own "completion" command offer these values for a flag.
func completeWith[T any](command *cobra.Command, flag string, values ...T) {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = fmt.Sprint(value)
	}
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func scenarioIDs() []string {
	var ids []string
	for _, scenario := range scenarios.Catalogue() {
		ids = append(ids, string(scenario.ID))
	}
	return ids
}

func suiteNames() []string {
	names := []string{"all"}
	for _, id := range scenarioIDs() {
		if suite := path.Dir(id); !slices.Contains(names, suite) {
			names = append(names, suite)
		}
	}
	return names
}
