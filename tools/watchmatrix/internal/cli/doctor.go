package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/runner"
)

type doctorFlags struct {
	versions versionFlags
	source   string
}

func newDoctorCommand(app *app) *cobra.Command {
	var f doctorFlags
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Say which backend auto would take, and what could get in its way",
		Long: `Say which backend auto would take, and what could get in its way, each problem with its fix.
It starts, pulls and builds nothing. It exits 3 if the cells cannot run at all.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return app.doctor(command.Context(), f) },
	}
	f.versions.register(command)
	registerSource(command, &f.source)
	return command
}

func (a *app) doctor(ctx context.Context, f doctorFlags) error {
	selection, err := f.versions.parse()
	if err != nil {
		return usage(err)
	}
	cells, err := selection.Cells()
	if err != nil {
		return usage(err)
	}
	store, err := newStore(f.source, a.stderr)
	if err != nil {
		return err
	}
	findings, err := e2e.InspectHost(ctx).Check(ctx, cells, store)
	if err != nil {
		return err
	}
	for _, finding := range append(findings, memoryFinding()) {
		mark := "ok"
		if finding.Blocks {
			mark = "FAIL"
		} else if finding.Fix != "" {
			mark = "warn"
		}
		fmt.Fprintf(a.stdout, "%-4s  %-8s  %s\n", mark, finding.Topic, render.Clean(finding.State))
		if finding.Fix != "" {
			fmt.Fprintf(a.stdout, "%16sfix: %s\n", "", finding.Fix)
		}
	}
	if slices.ContainsFunc(findings, func(finding e2e.Finding) bool { return finding.Blocks }) {
		return exitNotJudged
	}
	return nil
}

func memoryFinding() e2e.Finding {
	free, onKind := runner.Room(e2e.Kind)
	_, onProcess := runner.Room(e2e.Process)
	finding := e2e.Finding{Topic: "memory", State: fmt.Sprintf("%d MiB free; a cell takes %d on process and %d on kind", free, onProcess, onKind)}
	if free < onProcess {
		finding.Fix = "end other programs, or give this machine more memory"
	} else if free < onKind {
		finding.Fix = "pass --backend process, or end other programs"
	}
	return finding
}
