package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/runner"
)

// selectionFlags choose cells and scenarios, for run and plan alike.
type selectionFlags struct {
	versions                versionFlags
	seed                    matrix.Seed
	duration                time.Duration
	file, progressNotify    string
	apiServerArgs, etcdArgs []string
	suites, focus           []string
	backend, exec           string
	cells                   []string
	shard                   string
	// client is set by the command of that name.
	client *matrix.Client
}

// selected is the whole plan, and the part of it that this process is to run.
type selected struct {
	selection matrix.Selection
	backend   e2e.Backend
	plan      report.Plan
	part      []matrix.Cell
}

func (f *selectionFlags) register(command *cobra.Command) {
	f.versions.register(command)
	all, defaults := offered()
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.file, "matrix", "", "take the cells from this `file`; --k8s, --kcp, --etcd and --kine then filter it")
	flags.StringVar(&f.backend, "backend", string(e2e.Auto), "the `backend` that cells run on: auto, kind or process")
	flags.StringSliceVar(&f.suites, "suite", nil, "`suites` to run, or all (default: "+strings.Join(suitesOf(defaults), ", ")+")")
	flags.StringSliceVar(&f.focus, "focus", nil, "run only the scenarios that match these `globs`, such as 'watchlist/*'")
	flags.StringVar(&f.progressNotify, "progress-notify", "", "the store's progress `interval`, or off (default 5s)")
	f.registerRandom(flags)
	flags.StringArrayVar(&f.apiServerArgs, "apiserver-arg", nil, "a further `flag` for the API server; may be repeated")
	flags.StringArrayVar(&f.etcdArgs, "etcd-arg", nil, "a further `flag` for etcd; may be repeated")
	flags.StringVar(&f.exec, "exec", "", "a shell `command` to run in each cell after the suites, with KUBECONFIG set")
	flags.StringSliceVar(&f.cells, "cell", nil, "only the cells of the plan with these `IDs`")
	flags.StringVar(&f.shard, "shard", "", "only part `I/N` of the plan")
	command.MarkFlagsMutuallyExclusive("cell", "shard")

	_ = command.MarkFlagFilename("matrix", "yaml", "yml", "json")
	completeWith(command, "backend", e2e.Auto, e2e.Kind, e2e.Process)
	completeWith(command, "suite", append(suitesOf(all), "all")...)
	completeWith(command, "focus", idsOf(all)...)
}

func (f *selectionFlags) registerRandom(flags *pflag.FlagSet) {
	flags.Func("seed", "the `number` from which robustness/random and the controller suite draw their faults (default: a new one)", func(text string) (err error) {
		f.seed, err = matrix.ParseSeed(text)
		return err
	})
	flags.Func("duration", "the `time` for which they inject faults (default: 30s, and for the controller suite at most 5m)", func(text string) (err error) {
		f.duration, err = matrix.ParseDuration(text)
		return err
	})
}

// resolve starts nothing and asks nothing, so each of its errors is bad input.
func (f *selectionFlags) resolve(command *cobra.Command, tool string) (selected, error) {
	var s selected
	err := refuseBlank(command, "matrix", "cell", "shard", "exec")
	if err != nil {
		return s, err
	}
	if s.selection, err = f.selection(); err != nil {
		return s, err
	}
	if s.backend, err = e2e.ParseBackend(f.backend); err != nil {
		return s, fmt.Errorf("--backend: %w", err)
	}
	var cells []matrix.Cell
	if s.plan, cells, err = runner.PlanStarted(tool, s.selection, f.exec); err != nil {
		return s, err
	}
	if s.part, err = f.partOf(cells); err != nil {
		return s, err
	}
	return s, refusals(s.part, s.backend)
}

// refusals gives all that keeps the cells from running, each reason once, so that one round of edits fixes it.
func refusals(cells []matrix.Cell, backend e2e.Backend) error {
	var all []error
	listed := map[string]bool{}
	for _, cell := range cells {
		for _, err := range append([]error{e2e.Validate(cell, backend)}, runner.MissingFiles(cell)...) {
			if err != nil && !listed[err.Error()] {
				listed[err.Error()] = true
				all = append(all, fmt.Errorf("cell %s: %w", cell.ID(), err))
			}
		}
	}
	return errors.Join(all...)
}

func (f *selectionFlags) selection() (matrix.Selection, error) {
	selection, err := f.versions.parse()
	if err != nil {
		return selection, err
	}
	if f.progressNotify != "" {
		if selection.ProgressNotify, err = matrix.ParseProgressInterval(f.progressNotify); err != nil {
			return selection, fmt.Errorf("--progress-notify: %w", err)
		}
	}
	selection.Seed, selection.Duration = f.seed, f.duration
	selection.File, selection.Client = f.file, f.client
	selection.APIServerArgs, selection.EtcdArgs = f.apiServerArgs, f.etcdArgs
	selection.Suites, selection.Focus = trimEach(f.suites), trimEach(f.focus)
	return selection, nil
}

func (f *selectionFlags) partOf(cells []matrix.Cell) ([]matrix.Cell, error) {
	if f.shard != "" {
		shard, err := matrix.ParseShard(f.shard)
		if err != nil {
			return nil, fmt.Errorf("--shard: %w", err)
		}
		return shard.Of(cells), nil
	}
	if len(f.cells) == 0 {
		return cells, nil
	}
	planned := xslices.Map(cells, func(cell matrix.Cell) string { return string(cell.ID()) })
	wanted := trimEach(f.cells)
	for _, id := range wanted {
		if !slices.Contains(planned, id) {
			return nil, fmt.Errorf("--cell: the plan has no cell %q; its cells are %s", id, strings.Join(planned, ", "))
		}
	}
	return slices.DeleteFunc(cells, func(cell matrix.Cell) bool { return !slices.Contains(wanted, string(cell.ID())) }), nil
}

func trimEach(words []string) []string { return xslices.Map(words, strings.TrimSpace) }

// versionFlags may each be repeated, and each value may be a list.
type versionFlags struct{ kubernetes, etcd, kcp, kine []string }

func (f *versionFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.kubernetes, "k8s", nil, "Kubernetes `versions`, such as 1.33,1.35")
	flags.StringArrayVar(&f.etcd, "etcd", nil, "etcd `versions`, such as 3.5.12,3.6")
	flags.StringArrayVar(&f.kcp, "kcp", nil, "kcp `versions`, such as 0.26")
	flags.StringArrayVar(&f.kine, "kine", nil, "kine `versions`, such as 0.17.6, in place of etcd or beside --etcd")
	completeWith(command, "k8s", binaries.Pinned(binaries.KubeAPIServer)...)
	completeWith(command, "etcd", binaries.Pinned(binaries.Etcd)...)
	completeWith(command, "kcp", binaries.Pinned(binaries.KCP)...)
	completeWith(command, "kine", binaries.Pinned(binaries.Kine)...)
}

func (f *versionFlags) parse() (matrix.Selection, error) {
	var selection matrix.Selection
	for _, axis := range []struct {
		flag   string
		values []string
		parse  func(string) ([]matrix.Version, error)
		into   *[]matrix.Version
	}{
		{"--k8s", f.kubernetes, matrix.ParseKubernetes, &selection.Kubernetes},
		{"--etcd", f.etcd, matrix.ParseEtcd, &selection.Etcd},
		{"--kcp", f.kcp, matrix.ParseKCP, &selection.KCP},
		{"--kine", f.kine, matrix.ParseKine, &selection.Kine},
	} {
		if len(axis.values) == 0 {
			continue
		}
		var err error
		if *axis.into, err = axis.parse(strings.Join(axis.values, ",")); err != nil {
			return selection, fmt.Errorf("%s: %w", axis.flag, err)
		}
	}
	return selection, nil
}

// refuseBlank catches a shell variable that was never set: --cell "" must not mean "every cell".
func refuseBlank(command *cobra.Command, names ...string) error {
	for _, name := range names {
		flag := command.Flags().Lookup(name)
		if flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[] ") == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}
