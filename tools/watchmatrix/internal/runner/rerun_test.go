package runner

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

func TestRerunCommandAsAShellReadsIt(t *testing.T) {
	cell := matrix.Default()[0]
	versions := []string{"--k8s", cell.Kubernetes.String(), "--etcd", cell.Etcd.String()}
	const awkward = `echo "$HOME" 'it''s' | cat; *`

	for name, test := range map[string]struct {
		options  Options
		chosen   e2e.Backend
		scenario report.ScenarioID
		want     []string
	}{
		"a stock cell": {
			options: Options{Backend: e2e.Auto, Repeat: 1, Selection: matrix.Selection{Suites: []string{"watchlist"}}},
			chosen:  e2e.Process, scenario: stream,
			want: append(versions, "--focus", "watchlist/stream"),
		},
		"settings, on a named backend": {
			options: Options{Backend: e2e.Process, Repeat: 3, Exec: "true", Selection: matrix.Selection{
				ProgressNotify: matrix.ProgressOff,
				APIServerArgs:  []string{"--feature-gates=A=true,B=false", "--v=2"},
				EtcdArgs:       []string{"--name=" + awkward},
			}},
			chosen: e2e.Process, scenario: stream,
			want: append(versions, "--progress-notify", "off", "--apiserver-arg=--feature-gates=A=true,B=false", "--apiserver-arg=--v=2",
				"--etcd-arg=--name="+awkward, "--backend", "process", "--focus", "watchlist/stream", "--repeat", "3"),
		},
		"a cell of a file, where auto took kind": {
			options: Options{Backend: e2e.Auto, Repeat: 1, Selection: matrix.Selection{File: "my files/matrix.yaml"}},
			chosen:  e2e.Kind, scenario: stream,
			want: []string{"--matrix", "my files/matrix.yaml", "--cell", string(cell.ID()), "--backend", "kind", "--focus", "watchlist/stream"},
		},
		"the user's command": {
			options: Options{Backend: e2e.Auto, Repeat: 3, Exec: awkward, Selection: matrix.Selection{Focus: []string{"storage/*"}}},
			chosen:  e2e.Process, scenario: worker.ExecScenario,
			want: append(versions, "--focus", "storage/*", "--exec", awkward),
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := gomega.NewWithT(t)
			script := `watchmatrix() { printf '%s\n' "$@"; }; ` + redact.New(nil).Command(test.options.rerunStarted(cell, test.chosen, report.Result{Scenario: test.scenario}, "my results/aside"))
			words, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", script).Output()
			g.Expect(err).NotTo(gomega.HaveOccurred())
			g.Expect(string(words)).To(gomega.Equal("run\n" + strings.Join(test.want, "\n") + "\n--out\nmy results/aside\n"))
		})
	}
}
