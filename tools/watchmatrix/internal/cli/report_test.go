package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/cli"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

// storeRun leaves a run of the cells a and b in a new folder. Every failure in it is known.
func storeRun(t *testing.T, outcomes map[report.CellID]report.Outcome) string {
	g, path := NewWithT(t), t.TempDir()
	dir, err := resultdir.Create(path, report.Plan{Cells: []report.PlannedCell{{ID: "a", Etcd: "3.5"}, {ID: "b", Etcd: "3.6"}}})
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	for id, outcome := range outcomes {
		g.Expect(dir.WriteCell(report.Cell{ID: id, Results: []report.Result{{Scenario: "s/1", Outcome: outcome, Expected: true}}})).To(Succeed())
	}
	return path
}

func runReport(t *testing.T, env map[string]string, args ...string) (status int, printed string) {
	var output strings.Builder
	status = cli.Main(t.Context(), cli.Process{
		Args: append([]string{"report"}, args...), Stdout: &output, Stderr: &output, Getenv: func(name string) string { return env[name] },
	})
	return status, output.String()
}

func TestReportExitStatus(t *testing.T) {
	type cells = map[report.CellID]report.Outcome
	aFails, bPasses := storeRun(t, cells{"a": report.Fail}), storeRun(t, cells{"b": report.Pass})
	allPass := storeRun(t, cells{"a": report.Pass, "b": report.Pass})
	known := storeRun(t, cells{"a": report.Fail, "b": report.Pass})
	nowhere := filepath.Join(t.TempDir(), "nowhere")
	for name, test := range map[string]struct {
		args   []string
		status int
		says   string
	}{
		"a known failure":     {[]string{aFails, bPasses}, 0, "(--strict makes it 1)\n"},
		"strict":              {[]string{aFails, bPasses, "--strict"}, 1, "1 known failure"},
		"a missing cell":      {[]string{bPasses}, 3, "MISSING"},
		"1 outranks 3":        {[]string{aFails, "--strict"}, 1, "1 planned cell is missing"},
		"a new failure":       {[]string{known, "--baseline", allPass}, 1, "Newly failing (1)"},
		"an old failure":      {[]string{known, "--baseline", known}, 0, "nothing changed"},
		"a fix":               {[]string{allPass, "--baseline", known}, 0, "Newly fixed (1)"},
		"a conflict":          {[]string{aFails, allPass}, 2, `conflicting results for the cell "a"`},
		"no folder":           {nil, 2, "name the result folders"},
		"a missing folder":    {[]string{nowhere}, 2, nowhere},
		"a missing baseline":  {[]string{known, "--baseline", nowhere}, 2, "--baseline: "},
		"an empty baseline":   {[]string{known, "--baseline", ""}, 2, "--baseline"},
		"an empty out":        {[]string{known, "--out", ""}, 2, "--out"},
		"out is the baseline": {[]string{known, "--baseline", allPass, "--out", allPass}, 2, "would replace its baseline"},
		"out cannot be made":  {[]string{known, "--out", filepath.Join(known, "plan.json", "out")}, 2, "not a directory"},
	} {
		t.Run(name, func(t *testing.T) {
			g, out := NewWithT(t), t.TempDir()
			status, printed := runReport(t, nil, append([]string{"--out", out}, test.args...)...)
			g.Expect(status).To(Equal(test.status), printed)
			g.Expect(printed).To(ContainSubstring(test.says))
			if status == 2 {
				g.Expect(os.ReadDir(out)).To(BeEmpty())
			} else {
				g.Expect(filepath.Join(out, resultfile.HTML)).To(BeARegularFile())
			}
		})
	}
}

func TestReportSpeaksToActionsOnlyUnderActions(t *testing.T) {
	g, run := NewWithT(t), storeRun(t, map[report.CellID]report.Outcome{"a": report.Fail, "b": report.Pass})
	summary := filepath.Join(t.TempDir(), "summary")
	env := map[string]string{"GITHUB_STEP_SUMMARY": summary}
	_, printed := runReport(t, env, run, "--out", run)
	g.Expect(printed).NotTo(ContainSubstring("::"))
	g.Expect(summary).NotTo(BeAnExistingFile())

	env["GITHUB_ACTIONS"] = "true"
	_, printed = runReport(t, env, run, "--out", run)
	g.Expect(printed).To(HavePrefix("::warning "))
	g.Expect(os.ReadFile(summary)).To(ContainSubstring("FAIL (known)"))
}
