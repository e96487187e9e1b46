package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

func newReportCommand(app *app) *cobra.Command {
	var (
		to       publication
		baseline string
	)
	command := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge the parts of a run into one report, and compare it with an earlier one",
		Long: `Merge the parts of a run, judge them against its whole plan, and write the report in every format.
A DIR is a result folder, a folder with result folders below it, or a report.json.`,
		Example: `  watchmatrix report shard-1 shard-2 --out merged
  watchmatrix report _artifacts --baseline last-release/report.json`,
		RunE: func(command *cobra.Command, parts []string) error {
			if err := refuseBlank(command, "out", "baseline"); err != nil {
				return usage(err)
			}
			if !command.Flags().Changed("out") && resultdir.WouldReplace(to.out, parts...) {
				to.out = filepath.Join(to.out, resultfile.AsideDir)
				fmt.Fprintf(app.stderr, "%s holds another run, which stays: this report goes to %s\n", defaultOut, to.out)
			}
			return app.report(parts, baseline, to)
		},
	}
	flags := command.Flags()
	flags.StringVar(&to.out, "out", defaultOut, "`folder` for the merged report; it may be one of the inputs")
	flags.StringVar(&baseline, "baseline", "", "an earlier run's `folder` or report.json; a new failure since then exits 1")
	flags.BoolVar(&to.strict, "strict", false, "exit 1 for known failures too, and 3 if anything is untested")
	return command
}

func (a *app) report(parts []string, baseline string, to publication) error {
	if len(parts) == 0 {
		return usagef("name the result folders to report on, as in \"watchmatrix report %s\"", defaultOut)
	}
	var earlier *report.Report
	if baseline != "" {
		isOut := func(path string) bool { return isResultOf(path, to.out) }
		if isOut(baseline) && !slices.ContainsFunc(parts, isOut) {
			return usagef("the report would replace its baseline in %s: choose another folder with --out", to.out)
		}
		merged, err := report.Merge(baseline)
		if err != nil {
			return usagef("--baseline: %w", err)
		}
		earlier = &merged
	}

	dir, merged, err := resultdir.MergeInto(to.out, parts...)
	switch {
	case errors.Is(err, resultdir.ErrRefused):
		return usage(err)
	case err != nil:
		to.out, to.unstored = "", err
	default:
		defer dir.Close()
	}
	if earlier != nil {
		merged.Baseline = report.Diff(*earlier, merged)
	}
	return a.publish(merged, to)
}

// isResultOf tells whether path is the folder itself or its report.json.
func isResultOf(path, folder string) bool {
	if filepath.Base(path) == resultfile.JSON {
		path = filepath.Dir(path)
	}
	return resultfile.Same(path, folder)
}
