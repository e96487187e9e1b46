package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/runner"
)

const (
	defaultOut = "_artifacts"
	maxRepeat  = 1000
)

type runFlags struct {
	selectionFlags
	out, source, point   string
	parallel, repeat     int
	cellTimeout          time.Duration
	strict, keep, resume bool
	shrink               bool
}

func newRunCommand(app *app) *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run",
		Short: "Start a control plane for each cell and run the scenarios on it",
		Example: `  watchmatrix run --k8s 1.33 --etcd 3.5.12
  watchmatrix run --k8s 1.35 --etcd 3.6 --focus 'watchlist/*' --repeat 5
  watchmatrix run --matrix matrix.yaml --exec 'go test ./e2e/...'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			chosen, err := f.resolve(command, app.version)
			if err := cmp.Or(err, f.check(), refuseBlank(command, "out", "point")); err != nil {
				return usage(err)
			}
			return app.run(command.Context(), f, chosen)
		},
	}
	f.register(command)
	flags := command.Flags()
	flags.StringVar(&f.out, "out", defaultOut, "the `folder` for results and logs")
	flags.BoolVar(&f.strict, "strict", false, "exit 1 on any failure, even a known issue, and 3 if anything is untested")
	flags.BoolVar(&f.resume, "resume", false, "keep the verdicts in --out that still hold, and run the other cells")
	flags.IntVar(&f.repeat, "repeat", 1, "run each scenario `N` times; any failure makes it fail")
	flags.BoolVar(&f.shrink, "shrink", false, "if robustness/random fails, drop faults for as long as it still fails")
	f.registerPoint(flags)
	flags.BoolVar(&f.keep, "keep", false, "leave the clusters running, and print their kubeconfigs")
	flags.IntVar(&f.parallel, "parallel", 0, "run at most `N` cells at once (default: what memory and cores bear)")
	flags.DurationVar(&f.cellTimeout, "cell-timeout", 0, "give up on a cell after this `time` (default: 15m per repeat, and 1h more with --exec)")
	registerSource(command, &f.source)
	_ = command.MarkFlagDirname("out")
	return command
}

func (f *runFlags) registerPoint(flags *pflag.FlagSet) {
	flags.StringVar(&f.point, "point", "", "try only the point with this `ID`, in the controller scenario that --focus names")
}

func (f runFlags) check() error {
	all, _ := offered(clientSetting)
	hasPoints := func(s scenarios.Scenario) bool {
		return s.Scope == scenarios.ScopeController && slices.Equal(f.focus, []string{string(s.ID)})
	}
	switch {
	case f.point != "" && !slices.ContainsFunc(all, hasPoints):
		return errors.New("--point needs a --focus that names one controller scenario, as in a failure's rerun line")
	case f.repeat < 1 || f.repeat > maxRepeat:
		return fmt.Errorf("--repeat %d: give a number from 1 to %d", f.repeat, maxRepeat)
	case f.parallel < 0:
		return fmt.Errorf("--parallel %d: give 1 or more, or 0 for what the machine bears", f.parallel)
	case f.cellTimeout < 0:
		return fmt.Errorf("--cell-timeout %s: give a positive time, such as 20m", f.cellTimeout)
	}
	return nil
}

func (a *app) run(ctx context.Context, f runFlags, chosen selected) error {
	display := progress.New(a.redactor.Preserving(runner.Names(chosen.plan.Cells...)...).EachWrite(a.stderr), a.terminalSize(a.stderr))
	store, err := newStore(f.source, display)
	if err != nil {
		return err
	}
	if f.point != "" {
		chosen.plan.Partial = append(chosen.plan.Partial, "--point leaves out the scenario's other points")
	}
	dir, err := openResults(f.out, chosen.plan, f.resume)
	if err != nil {
		return err
	}
	defer dir.Close()
	if len(chosen.part) == 0 {
		_, err := fmt.Fprintf(a.stdout, "shard %s has nothing to run: there are more shards than cells\n", f.shard)
		return err
	}

	source := &runner.Started{
		Options: runner.Options{
			Selection:   chosen.selection,
			Backend:     chosen.backend,
			Parallel:    f.parallel,
			Repeat:      f.repeat,
			Shrink:      f.shrink,
			Point:       f.point,
			Exec:        f.exec,
			Keep:        f.keep,
			CellTimeout: f.cellTimeout,
		},
		Cells:    chosen.part,
		Binaries: store,
	}
	result, unstored := runner.Runner{Dir: dir, Progress: display}.Run(ctx, source)
	if len(result.Cells) == 0 {
		return unstored
	}
	a.listKept(source.Kept())
	return a.publish(result, publication{out: f.out, strict: f.strict, unstored: unstored})
}

// openResults counts a folder that can never take results as bad input, unlike one that is merely full.
func openResults(path string, plan report.Plan, resume bool) (*resultdir.Dir, error) {
	open := resultdir.Create
	if resume {
		open = resultdir.Resume
	}
	dir, err := open(path, plan)
	if errors.Is(err, resultdir.ErrRefused) {
		return nil, usagef("--out: %w", err)
	}
	return dir, err
}

func (a *app) listKept(kept []runner.Kept) {
	if len(kept) == 0 {
		return
	}
	fmt.Fprintln(a.stdout, `Left running, until "watchmatrix clean":`)
	for _, cluster := range kept {
		fmt.Fprintf(a.stdout, "  export KUBECONFIG=%s  # %s\n", shellescape.Quote(cluster.Kubeconfig), cluster.Cell)
	}
	fmt.Fprintln(a.stdout)
}
