package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

func newPlanCommand(app *app) *cobra.Command {
	var f selectionFlags
	var format, manifestDir string
	command := &cobra.Command{
		Use:   "plan",
		Short: "Show the cells that run would start, and start nothing",
		Example: `  watchmatrix plan --matrix matrix.yaml
  watchmatrix plan --k8s 1.35,1.36 --format github
  watchmatrix plan --from-manifests /etc/kubernetes/manifests > matrix.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed(fromManifests) {
				return app.planFromManifests(command, manifestDir, f.versions)
			}
			write, known := map[string]func(io.Writer, report.Plan) error{
				"table":  writePlanTable,
				"json":   writeJSON[report.Plan],
				"github": writeJobMatrix,
			}[format]
			if !known {
				return usagef("--format: unknown format %q: use table, json or github", format)
			}
			chosen, err := f.resolve(command, app.version)
			if err != nil {
				return usage(err)
			}
			part := chosen.plan
			part.Cells = []report.PlannedCell{}
			for _, cell := range chosen.part {
				planned, _ := chosen.plan.Cell(cell.ID())
				part.Cells = append(part.Cells, planned)
			}
			return write(app.stdout, part)
		},
	}
	f.register(command)
	command.Flags().StringVar(&format, "format", "table", "the output `format`: table, json or github")
	completeWith(command, "format", "table", "json", "github")
	command.Flags().StringVar(&manifestDir, fromManifests, "", "print a matrix file for the kubeadm manifests in this `folder`; --k8s and --etcd replace their versions")
	_ = command.MarkFlagDirname(fromManifests)
	return command
}

func writePlanTable(w io.Writer, plan report.Plan) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CELL\tKUBERNETES\tETCD\tSCENARIOS\tSETTINGS")
	for _, cell := range plan.Cells {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", cell.ID, cmp.Or(cell.Kubernetes, "kcp "+cell.KCP), cmp.Or(cell.Etcd, "kine "+cell.Kine),
			len(cell.Scenarios), render.Clean(cmp.Or(strings.Join(cell.Settings, "; "), "-")))
	}
	for _, reason := range plan.Partial {
		fmt.Fprintln(table, "Partial:", render.Clean(reason))
	}
	for _, cell := range plan.Cells {
		for _, setting := range slices.Sorted(maps.Keys(cell.ExercisedBy)) {
			if len(cell.ExercisedBy[setting]) == 0 {
				fmt.Fprintf(table, "Untested: no scenario of %s exercises %s; add one with suites or focus\n", cell.ID, setting)
			}
		}
	}
	return table.Flush()
}

// writeJobMatrix prints a value for "strategy.matrix" on one line, as $GITHUB_OUTPUT needs it.
func writeJobMatrix(w io.Writer, plan report.Plan) error {
	type job struct {
		ID         report.CellID `json:"id"`
		Kubernetes string        `json:"kubernetes,omitempty"`
		KCP        string        `json:"kcp,omitempty"`
		Etcd       string        `json:"etcd,omitempty"`
		Kine       string        `json:"kine,omitempty"`
	}
	jobs := []job{}
	for _, cell := range plan.Cells {
		jobs = append(jobs, job{cell.ID, cell.Kubernetes, cell.KCP, cell.Etcd, cell.Kine})
	}
	return json.NewEncoder(w).Encode(map[string][]job{"include": jobs})
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
