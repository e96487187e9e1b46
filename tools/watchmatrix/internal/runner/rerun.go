package runner

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

// command is a line for a shell, to be run from the same working directory.
type command []redact.Word

func newCommand(name string) command { return command{{Own: "watchmatrix"}, {Own: name}} }

// add is for values of our own. It leaves out one that is empty.
func (c *command) add(flag string, values ...string) {
	for _, value := range values {
		if value != "" {
			*c = append(*c, redact.Word{Own: flag}, redact.Word{Own: value})
		}
	}
}

// pass is for what the user wrote, which may hold a secret.
func (c *command) pass(flag string, values ...string) {
	for _, value := range values {
		if strings.HasPrefix(value, "-") {
			*c = append(*c, redact.Word{Own: flag + "=", Given: value})
		} else if value != "" {
			*c = append(*c, redact.Word{Own: flag}, redact.Word{Given: value})
		}
	}
}

// seededRepeats has a rerun say how often it reproduced, as a seed does not fix the servers' timing.
const seededRepeats = "3"

// rerunStarted runs one scenario of one cell again.
func (o Options) rerunStarted(cell matrix.Cell, chosen e2e.Backend, result report.Result, out string) command {
	words, scenario := newCommand("run"), result.Scenario
	if o.Selection.File != "" {
		words.pass("--matrix", o.Selection.File)
		words.add("--cell", string(cell.ID()))
	} else {
		words.add("--k8s", cell.Kubernetes.String())
		words.add("--kcp", cell.KCP.String())
		words.add("--etcd", cell.Etcd.String())
		words.add("--kine", cell.Kine.String())
	}
	if o.Selection.ProgressNotify != 0 {
		words.add("--progress-notify", o.Selection.ProgressNotify.String())
	}
	words.pass("--apiserver-arg", o.Selection.APIServerArgs...)
	words.pass("--etcd-arg", o.Selection.EtcdArgs...)
	// A failure on kind may be kind's own, and elsewhere auto could choose otherwise.
	if chosen == e2e.Kind || o.Selection.Client == nil && o.Backend != e2e.Auto {
		words.add("--backend", string(chosen))
	}

	if scenario == worker.ExecScenario {
		words.add("--suite", o.Selection.Suites...)
		words.add("--focus", o.Selection.Focus...)
		words.pass("--exec", o.Exec)
	} else {
		words.add("--focus", string(scenario))
		if words.add("--point", result.Point); result.Point != "" {
			result.Seed = 0 // it only orders the points
		}
		words.add("--seed", matrix.Seed(result.Seed).String())
		if result.Seed != 0 && o.Selection.Duration != 0 {
			words.add("--duration", o.Selection.Duration.String())
		}
		if o.Repeat > 1 {
			words.add("--repeat", strconv.Itoa(o.Repeat))
		} else if result.Seed != 0 {
			words.add("--repeat", seededRepeats)
		}
	}
	words.pass("--out", out)
	client := o.Selection.Client
	if client == nil {
		return words
	}
	words[1].Own = "client"
	words.pass("--resource", client.Resource)
	words.pass("--sample", client.Sample)
	words.pass("--apply", client.Apply...)
	words.pass("--workload", client.Workload)
	words.pass("--verify", client.Verify)
	if client.Restart {
		words = append(words, redact.Word{Own: "--restart"})
	}
	words = append(words, redact.Word{Own: "--"})
	for _, word := range redact.Split(client.Run) {
		words = append(words, redact.Word{Given: word})
	}
	return words
}

// longestIdle is the longest that a check holds a quiet watch open by itself.
const longestIdle = 65 * time.Second

// rerunLive is the least check that runs one scenario on one context again, and for a sweep on one resource.
func rerunLive(o check.Options, context string, scenario scenarios.Scenario, resource, out string) command {
	words := newCommand("check")
	words.pass("--kubeconfig", o.Kubeconfig)
	words.pass("--context", context)
	words.pass("--as", o.As)
	words.pass("--direct", o.Direct)
	words.pass("--namespace", strings.Join(o.Namespaces, ","))
	if scenario.Scope == scenarios.ScopeEachResource && resource != "" {
		words.add("--resource", resource)
	} else {
		words.add("--focus", string(scenario.ID))
	}
	if idles(scenario) {
		words.add("--idle", cmp.Or(o.Idle, longestIdle).String())
	}
	if scenario.Requires(scenarios.CapabilityWrite) {
		words = append(words, redact.Word{Own: "--write"})
		words.pass("--resource", strings.Join(o.Resources, ","))
		words.pass("--sample", o.Sample)
	}
	words.pass("--etcd-endpoints", strings.Join(o.Etcd.Endpoints, ","))
	words.pass("--etcd-cacert", o.Etcd.CACert)
	words.pass("--etcd-cert", o.Etcd.Cert)
	words.pass("--etcd-key", o.Etcd.Key)
	words.pass("--etcd-prefix", o.Etcd.Prefix)
	words.pass("--out", out)
	return words
}
