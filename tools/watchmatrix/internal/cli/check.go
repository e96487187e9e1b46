package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
)

func newCheckCommand(app *app) *cobra.Command {
	var options check.Options
	var to publication
	command := &cobra.Command{
		Use:   "check",
		Short: "Find the APIs of a live cluster that break LIST and WATCH; by default it only reads",
		Example: `  watchmatrix check
  watchmatrix check --context staging --write
  watchmatrix check --write --resource widgets.example.com --sample widget.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// A variable that a script left unset must not turn the check on another cluster or user.
			if err := refuseBlank(command, "kubeconfig", "context", "as", "resource", "sample", "etcd-endpoints", "out"); err != nil {
				return usage(err)
			}
			return app.check(command.Context(), options, to)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's service account)")
	flags.StringVar(&options.Context, "context", "", "the kubeconfig's context, by `name`")
	flags.StringVar(&options.As, "as", "", "impersonate this `user`")
	flags.StringSliceVar(&options.Resources, "resource", nil, "check only these `resources`, named as for kubectl")
	flags.BoolVar(&options.Write, "write", false, "also run the scenarios that write, in namespaces and a CRD of their own")
	flags.StringVar(&options.Sample, "sample", "", "a YAML or JSON `file` with a valid object of each resource to write")
	flags.StringSliceVar(&options.Etcd.Endpoints, "etcd-endpoints", nil, "etcd's `URLs`, for the storage scenarios that only read")
	flags.StringVar(&options.Etcd.CACert, "etcd-cacert", "", "the `file` of etcd's certificate authority")
	flags.StringVar(&options.Etcd.Cert, "etcd-cert", "", "the `file` of a client certificate for etcd")
	flags.StringVar(&options.Etcd.Key, "etcd-key", "", "the `file` of that certificate's key")
	flags.StringVar(&options.Etcd.Prefix, "etcd-prefix", "", "the API server's `prefix` in etcd, if that user may read no other (default /registry)")
	flags.BoolVar(&to.strict, "strict", false, "exit 3 if anything was skipped, as for want of a right")
	flags.StringVar(&to.out, "out", defaultOut, "the `folder` for results")
	_ = command.MarkFlagDirname("out")
	return command
}

func (a *app) check(ctx context.Context, options check.Options, to publication) error {
	live, err := check.New(options, a.stderr)
	if err != nil {
		return usage(err)
	}
	if err := live.Connect(ctx); err != nil || ctx.Err() != nil {
		return cmp.Or(usage(err), ctx.Err())
	}
	plan := live.Plan(a.version)
	dir, err := openResults(to.out, plan, false)
	if err != nil {
		return err
	}
	defer dir.Close()
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	cell := live.Run(ctx)
	for i, result := range cell.Results {
		if !result.Expected {
			cell.Results[i].Rerun = checkAgain(options, result, to.out)
		}
	}
	to.unstored = dir.WriteCell(cell)
	return a.publish(report.New(plan, cell), to)
}

// outliveTerminal lets the clean-up run when the terminal hangs up, or when Ctrl-C also ends a "| tee".
func outliveTerminal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// checkAgain is the least command that gives the result again.
func checkAgain(options check.Options, result report.Result, out string) string {
	words := []string{"watchmatrix", "check"}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, "--"+flag+"="+value)
		}
	}
	add("kubeconfig", options.Kubeconfig)
	add("context", options.Context)
	add("as", options.As)
	if result.Scenario != scenarios.SweepID && options.Write {
		words = append(words, "--write")
		add("resource", strings.Join(options.Resources, ","))
		add("sample", options.Sample)
	} else {
		add("resource", result.Resource)
	}
	add("etcd-endpoints", strings.Join(options.Etcd.Endpoints, ","))
	add("etcd-cacert", options.Etcd.CACert)
	add("etcd-cert", options.Etcd.Cert)
	add("etcd-key", options.Etcd.Key)
	add("etcd-prefix", options.Etcd.Prefix)
	add("out", filepath.Join(out, report.AsideDir))
	return shellescape.QuoteCommand(words)
}
