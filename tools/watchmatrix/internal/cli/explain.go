package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// topic is a scenario or a cause.
type topic struct {
	name, summary string
	// details are lines of a label, a tab and a text.
	details []string
	// violations lead to a cause unless the evidence points to a more specific one.
	violations []report.Violation
}

func newExplainCommand(app *app) *cobra.Command {
	all := slices.Concat(scenarioTopics(), causeTopics())
	names := xslices.Map(all, func(t topic) string { return t.name })
	return &cobra.Command{
		Use:       "explain [SCENARIO|CAUSE]",
		Short:     "Say what a scenario promises, or what a cause means and what fixes it",
		Example:   "  watchmatrix explain\n  watchmatrix explain watchlist/stream\n  watchmatrix explain etcd-too-old",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			out := tabwriter.NewWriter(app.stdout, 0, 0, 2, ' ', 0)
			if len(args) == 0 {
				listTopics(out, "Scenarios", scenarioTopics())
				listTopics(out, "\nCauses", causeTopics())
				return out.Flush()
			}
			found := xslices.Filter(all, func(t topic) bool { return t.called(args[0]) })
			if len(found) == 0 {
				return usagef("%q is no scenario, suite, cause or violation; explain takes one of: %s", args[0], strings.Join(names, ", "))
			}
			for _, t := range found {
				fmt.Fprintf(out, "%s\n  %s\n", t.name, strings.Join(t.details, "\n  "))
			}
			return out.Flush()
		},
	}
}

func (t topic) called(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	return t.name == name || strings.HasPrefix(t.name, name+"/") || slices.Contains(t.violations, report.Violation(name))
}

func listTopics(out io.Writer, title string, topics []topic) {
	fmt.Fprintln(out, title)
	for _, t := range topics {
		fmt.Fprintf(out, "  %s\t%s\n", t.name, t.summary)
	}
}

func scenarioTopics() []topic {
	var topics []topic
	add := func(id report.ScenarioID, promise, command string) {
		topics = append(topics, topic{name: string(id), summary: promise, details: []string{"promise\t" + promise, "run\twatchmatrix " + command}})
	}
	for _, s := range scenarios.Catalogue() {
		switch focus := " --focus " + string(s.ID); {
		case s.Requires(scenarios.CapabilityProgram):
			add(s.ID, s.Promise, "client"+focus+" -- PROGRAM")
		case s.Requires(scenarios.CapabilityLive):
			add(s.ID, s.Promise, "check"+focus)
		default:
			add(s.ID, s.Promise, "run"+focus)
		}
	}
	add(worker.ExecScenario, "The user's own command succeeds in the cell.", "run --exec COMMAND")
	return topics
}

func causeTopics() []topic {
	var topics []topic
	for _, c := range scenarios.Causes() {
		details := []string{"cause\t" + c.Cause, "fix\t" + c.Fix}
		topics = append(topics, topic{name: string(c.ID), summary: c.Cause, details: details, violations: c.Violations})
	}
	return topics
}
