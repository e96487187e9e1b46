package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// addCompletion adds cobra's own "completion" command, which as it comes answers an unknown shell with help and status 0.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	command, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	command.Args = cobra.ArbitraryArgs
	command.RunE = func(_ *cobra.Command, args []string) error {
		return usagef("no completion for the shell %q: use bash, zsh, fish or powershell", strings.Join(args, " "))
	}
}

// completeWith lets the completion scripts offer these values for a flag.
func completeWith[T any](command *cobra.Command, flag string, values ...T) {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = fmt.Sprint(value)
	}
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func scenarioIDs() []string       { return idsOf(allFor()) }
func clientScenarioIDs() []string { return idsOf(allFor("clients")) }

func allFor(settings ...report.Setting) []scenarios.Scenario {
	list, _ := scenarios.SelectFor(settings, []string{"all"}, nil) // that suite always exists
	return list
}

func idsOf(list []scenarios.Scenario) []string {
	var ids []string
	for _, scenario := range list {
		ids = append(ids, string(scenario.ID))
	}
	return ids
}

func suiteNames() []string {
	names := []string{"all"}
	for _, scenario := range allFor() {
		if !slices.Contains(names, scenario.Suite()) {
			names = append(names, scenario.Suite())
		}
	}
	return names
}
