package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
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
	words := xslices.Map(values, func(value T) string { return fmt.Sprint(value) })
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// clientSetting is that of a cell with a program to test.
const clientSetting report.Setting = "clients"

// offered gives the scenarios that a cell with these settings can run, and those that it does by default.
func offered(settings ...report.Setting) (all, defaults []scenarios.Scenario) {
	// Neither selection names anything that could be wrong.
	all, _ = scenarios.SelectFor(settings, []string{"all"}, nil)
	defaults, _ = scenarios.SelectFor(settings, nil, nil)
	return all, defaults
}

func idsOf(list []scenarios.Scenario) []string {
	return xslices.Map(list, func(s scenarios.Scenario) string { return string(s.ID) })
}

func suitesOf(list []scenarios.Scenario) []string {
	return xslices.Distinct(list, scenarios.Scenario.Suite)
}
