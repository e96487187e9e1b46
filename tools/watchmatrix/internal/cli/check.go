package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/runner"
)

// checkFlags are the options of check, with those that choose what it prints.
type checkFlags struct {
	check.Options
	out                            string
	strict, printRBAC, printMatrix bool
}

func newCheckCommand(app *app) *cobra.Command {
	var options checkFlags
	command := &cobra.Command{
		Use:   "check",
		Short: "Tell whether LIST and WATCH work on a live cluster, and will after an upgrade; by default it only reads",
		Example: `  watchmatrix check
  watchmatrix check --upgrade-to 1.34
  watchmatrix check --all-contexts --known-issues known.yaml
  watchmatrix check --write --namespace scratch --print-rbac`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// A variable that a script left unset must not turn the check on another cluster or user.
			err := refuseBlank(command, "kubeconfig", "context", "as", "direct", "namespace", "resource", "sample", "focus", "skip",
				"known-issues", "etcd-endpoints", "out")
			switch {
			case err != nil:
				return usage(err)
			case options.printMatrix && (options.UpgradeTo.IsZero() || options.printRBAC):
				return usagef("--print-matrix needs --upgrade-to, and does not go with --print-rbac")
			}
			return app.check(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	flags.StringArrayVar(&options.Contexts, "context", nil, "the kubeconfig's context, by `name`; repeat it to check several clusters")
	flags.BoolVar(&options.AllContexts, "all-contexts", false, "check every context of the kubeconfig")
	flags.StringVar(&options.As, "as", "", "impersonate this `user`")
	flags.StringVar(&options.Direct, "direct", "", "a kubeconfig `file` that leads straight to the API server, to tell its faults from a proxy's")
	flags.Func("upgrade-to", "forecast whether watches break at this `version` of Kubernetes", func(text string) (err error) {
		options.UpgradeTo, err = matrix.ParseVersion(text)
		return err
	})
	flags.Func("upgrade-etcd-to", "also list the steps that take etcd to this `version`", func(text string) (err error) {
		options.UpgradeEtcdTo, err = matrix.ParseVersion(text)
		return err
	})
	flags.BoolVar(&options.printMatrix, "print-matrix", false, "print a matrix file that tests that upgrade, and the report on standard error")
	flags.DurationVar(&options.Idle, "idle", 0, "hold a quiet watch open for at least this `time` (default 8s)")
	flags.StringSliceVar(&options.Resources, "resource", nil, "check only these `resources`, named as for kubectl")
	flags.BoolVar(&options.AllVersions, "all-versions", false, "read every served version of each resource, not only the preferred one")
	flags.StringSliceVar(&options.Focus, "focus", nil, "run only the scenarios that match these `patterns`")
	flags.StringSliceVar(&options.Skip, "skip", nil, "leave out the scenarios that match these `patterns`")
	flags.StringVar(&options.KnownIssues, "known-issues", "", "a YAML `file` of failures that do not turn the check red")
	flags.BoolVar(&options.Write, "write", false, "also run the scenarios that write, in namespaces and a CRD of their own")
	flags.StringSliceVar(&options.Namespaces, "namespace", nil, "write only in these `namespaces`, and in the CRD that --print-rbac gives")
	flags.BoolVar(&options.printRBAC, "print-rbac", false, "print the manifests that give a check with these flags its permissions, and check nothing")
	flags.StringVar(&options.Sample, "sample", "", "a YAML or JSON `file` with a valid object of each resource to write")
	flags.StringSliceVar(&options.Etcd.Endpoints, "etcd-endpoints", nil, "the `URLs` of etcd or kine, such as unix://kine.sock, for the storage scenarios that only read")
	flags.StringVar(&options.Etcd.CACert, "etcd-cacert", "", "the `file` of etcd's certificate authority")
	flags.StringVar(&options.Etcd.Cert, "etcd-cert", "", "the `file` of a client certificate for etcd")
	flags.StringVar(&options.Etcd.Key, "etcd-key", "", "the `file` of that certificate's key")
	flags.StringVar(&options.Etcd.Prefix, "etcd-prefix", "", "the API server's `prefix` in etcd, if that user may read no other (default /registry)")
	flags.BoolVar(&options.strict, "strict", false, "exit 1 for a known failure too, and 3 if anything was skipped, as for want of a permission")
	flags.StringVar(&options.out, "out", defaultOut, "the `folder` for results")
	_ = command.MarkFlagDirname("out")
	return command
}

func (a *app) check(ctx context.Context, f checkFlags) error {
	// The lines stay plain on a terminal too, where an exec plugin may be asking for a login.
	display := progress.New(a.redactor.Preserving().EachWrite(a.stderr), nil)
	fleet, err := check.ReadFleet(ctx, f.Options, display.Printf)
	if err != nil {
		return usage(err)
	}
	source, err := runner.PlanLive(ctx, a.version, fleet)
	if err != nil || ctx.Err() != nil {
		return cmp.Or(usage(err), ctx.Err())
	}
	if f.printRBAC {
		return a.print(fleet.RBAC(ctx, source.Scenarios))
	}
	dir, err := openResults(f.out, source.Plan, false)
	if err != nil {
		return err
	}
	defer dir.Close()
	ctx, stop := outliveTerminal(ctx)
	defer stop()

	result, unstored := runner.Runner{Dir: dir, Progress: display}.Run(ctx, source)
	to := publication{out: f.out, strict: f.strict, unstored: unstored}
	if !f.printMatrix {
		return a.publish(result, to)
	}
	aside := *a
	aside.stdout = a.stderr
	status := aside.publish(result, to)
	return cmp.Or(a.print(check.UpgradeMatrix(result.Cells)), status)
}

// print writes a file that was asked for, unless it could not be made.
func (a *app) print(text string, err error) error {
	if err == nil {
		_, err = io.WriteString(a.stdout, text)
	}
	return err
}

// outliveTerminal lets the clean-up run when the terminal hangs up, or when Ctrl-C also ends a "| tee".
func outliveTerminal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
