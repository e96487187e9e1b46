package runner

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// rerunWords are a command that runs one scenario of one cell again, from the same working directory, and leaves this run's results be.
func (o Options) rerunWords(cell matrix.Cell, chosen e2e.Backend, scenario report.ScenarioID) []redact.Word {
	words := []redact.Word{{Own: "watchmatrix"}, {Own: "run"}}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, redact.Word{Own: flag}, redact.Word{Own: value})
			}
		}
	}
	// pass is for what the user wrote, which may hold a secret.
	pass := func(flag string, values ...string) {
		for _, value := range values {
			if strings.HasPrefix(value, "-") {
				words = append(words, redact.Word{Own: flag + "=", Given: value})
			} else if value != "" {
				words = append(words, redact.Word{Own: flag}, redact.Word{Given: value})
			}
		}
	}

	if o.Selection.File != "" {
		pass("--matrix", o.Selection.File)
		add("--cell", string(cell.ID()))
	} else {
		add("--k8s", cell.Kubernetes.String())
		add("--kcp", cell.KCP.String())
		add("--etcd", cell.Etcd.String())
		add("--kine", cell.Kine.String())
	}
	if o.Selection.ProgressNotify != 0 {
		add("--progress-notify", o.Selection.ProgressNotify.String())
	}
	pass("--apiserver-arg", o.Selection.APIServerArgs...)
	pass("--etcd-arg", o.Selection.EtcdArgs...)
	// A failure on kind may be kind's own, and elsewhere auto could choose otherwise.
	if o.Selection.Client == nil && (o.Backend != e2e.Auto || chosen == e2e.Kind) {
		add("--backend", string(chosen))
	}

	if scenario == worker.ExecScenario {
		add("--suite", o.Selection.Suites...)
		add("--focus", o.Selection.Focus...)
		pass("--exec", o.Exec)
	} else {
		add("--focus", string(scenario))
		if o.Repeat > 1 {
			add("--repeat", strconv.Itoa(o.Repeat))
		}
	}
	pass("--out", filepath.Join(o.Out, resultfile.AsideDir))
	client := o.Selection.Client
	if client == nil {
		return words
	}
	words[1].Own = "client"
	pass("--resource", client.Resource)
	pass("--sample", client.Sample)
	pass("--apply", client.Apply...)
	pass("--verify", client.Verify)
	if client.Restart {
		words = append(words, redact.Word{Own: "--restart"})
	}
	words = append(words, redact.Word{Own: "--"})
	for _, word := range redact.Split(client.Run) {
		words = append(words, redact.Word{Given: word})
	}
	return words
}
