package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// newClientCommand is run for cells that have a client.
func newClientCommand(app *app) *cobra.Command {
	var client matrix.Client
	var skip []string
	f := runFlags{selectionFlags: selectionFlags{client: &client}}
	command := &cobra.Command{
		Use:   "client [flags] -- PROGRAM [ARG...]",
		Short: "Find out whether a controller, or any program that watches, survives what API servers really do",
		Example: `  watchmatrix client -- python3 watcher.py
  watchmatrix client --restart -- kubectl get configmaps --watch --output-watch-events -o json
  watchmatrix client --apply config/crd/bases --sample widget.yaml -- bin/manager
  watchmatrix client --backend kind --apply config/crd/bases --workload steps --focus 'controller/*' -- bin/manager`,
		RunE: func(command *cobra.Command, args []string) error {
			err := cmp.Or(nameProgram(&client, args), f.check(), refuseBlank(command, "resource", "sample", "apply", "verify", "workload", "point", "focus", "skip", "out"))
			if err != nil {
				return usage(err)
			}
			for _, pattern := range trimEach(skip) {
				f.focus = append(f.focus, "!"+pattern)
			}
			chosen, err := f.resolve(command, app.version)
			if err != nil {
				return usage(err)
			}
			return app.run(command.Context(), f, chosen)
		},
	}
	all, defaults := offered(clientSetting)
	optIn := slices.DeleteFunc(idsOf(all), func(id string) bool { return slices.Contains(idsOf(defaults), id) })
	flags := command.Flags()
	flags.SortFlags = false
	// What follows the program's name is the program's, with or without the "--".
	flags.SetInterspersed(false)
	flags.StringArrayVar(&f.versions.kubernetes, "k8s", nil, "Kubernetes `versions` (default: the newest stock one)")
	flags.StringArrayVar(&f.versions.etcd, "etcd", nil, "etcd `versions` (default: the newest stock one)")
	flags.StringVar(&client.Resource, "resource", "", "test only this `type`, named as for kubectl (default: all that the program watches)")
	flags.StringVar(&client.Sample, "sample", "", "a YAML or JSON `file` with a valid object of each type that needs one")
	flags.StringArrayVar(&client.Apply, "apply", nil, "a `file` or folder of CRDs and other objects that the program needs; may be repeated")
	flags.StringVar(&client.Workload, "workload", "", "a `folder` with a YAML file for each step (default: create and update the sample)")
	flags.StringVar(&client.Verify, "verify", "", "a shell `command` that exits 0 once the program has done its work")
	flags.BoolVar(&client.Restart, "restart", false, "start the program again when it exits, as a kubelet would")
	flags.StringSliceVar(&f.focus, "focus", nil, "run only the scenarios that match these `globs`, such as "+string(defaults[0].ID))
	flags.StringSliceVar(&skip, "skip", nil, "leave out the scenarios that match these `globs`")
	flags.StringSliceVar(&f.suites, "suite", nil, "`suites` to run: client, controller, or all, which adds "+strings.Join(optIn, ", "))
	flags.StringArrayVar(&f.apiServerArgs, "apiserver-arg", nil, "a further `flag` for the API server; may be repeated")
	flags.StringVar(&f.backend, "backend", string(e2e.Process), "the `backend`: process, or kind for a node that runs pods")
	f.registerRandom(flags)
	f.registerPoint(flags)
	flags.IntVar(&f.repeat, "repeat", 1, "run each scenario `N` times; any failure makes it fail")
	flags.BoolVar(&f.strict, "strict", false, "exit 3 if anything that was asked for was not tested")
	flags.StringVar(&f.out, "out", defaultOut, "the `folder` for results and logs")
	registerSource(command, &f.source)

	completeWith(command, "k8s", binaries.Pinned(binaries.KubeAPIServer)...)
	completeWith(command, "etcd", binaries.Pinned(binaries.Etcd)...)
	completeWith(command, "backend", e2e.Process, e2e.Kind)
	completeWith(command, "focus", idsOf(all)...)
	completeWith(command, "skip", idsOf(all)...)
	_ = command.MarkFlagDirname("out")
	return command
}

func nameProgram(client *matrix.Client, args []string) error {
	if len(args) == 0 {
		return errors.New(`name the program to test after "--", as in: watchmatrix client -- python3 watcher.py`)
	}
	if _, err := exec.LookPath(args[0]); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the program %q was not found: give its path, and each argument as a word of its own", args[0])
	} else if err != nil && !errors.Is(err, exec.ErrDot) {
		return fmt.Errorf("the program %q cannot be run: %w", args[0], errors.Unwrap(err))
	}
	client.Name, client.Run = filepath.Base(args[0]), shellescape.QuoteCommand(args)
	return nil
}
