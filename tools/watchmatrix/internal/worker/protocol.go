// Package worker runs one cell in a process of its own: kind's Create cannot be cancelled, and client-go's
// feature gates are per process.
//
// The parent writes one Job to the worker's standard input and keeps that pipe open. Its end, however it
// comes about, tells the worker to tear down. The worker answers with Messages on descriptor 3, because
// libraries may write to standard output.
package worker

import (
	"os"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// Command is the hidden command that makes the program a worker.
const Command = "worker"

// messageDescriptor is where exec.Cmd puts the first of its ExtraFiles.
const messageDescriptor = 3

// Job is one cell to run.
type Job struct {
	Cell    matrix.Cell
	Backend e2e.Backend
	// Name is the cluster's. The parent chooses it, so that it can clean up after a dead worker.
	Name     string
	LogDir   string
	CacheDir string
	Source   binaries.Source
	Keep     bool
	Repeat   int
	Shrink   bool
	Point    string
	// Exec is the user's own shell command, if any.
	Exec string
}

// Message is one piece of news from a worker. One field is set.
type Message struct {
	// Ready says that the cluster is up, and what it turned out to be.
	Ready *report.Environment `json:",omitempty"`
	// Result is one run of one scenario, judged as if no issue were known.
	Result *report.Result `json:",omitempty"`
	// ExecStarted says that the user's command is starting.
	ExecStarted bool `json:",omitempty"`
	// Note is a line for the user that is no verdict.
	Note string `json:",omitempty"`
	// Problem is what ends the cell early.
	Problem string `json:",omitempty"`
	// Shutdown is the last message. Without it, the cluster may still be there.
	Shutdown *Shutdown `json:",omitempty"`
}

// Shutdown says that the cluster is gone, or was kept on purpose.
type Shutdown struct {
	// Kubeconfig is set if the cluster was kept.
	Kubeconfig string `json:",omitempty"`
}

// ClusterOptions are the same in the parent, which prepares and cleans up, and in the worker.
func (j Job) ClusterOptions(store *binaries.Store, logf func(string, ...any)) e2e.Options {
	return e2e.Options{
		Backend:  j.Backend,
		Name:     j.Name,
		LogDir:   j.LogDir,
		Binaries: store,
		Keep:     j.Keep,
		Exec:     j.Exec,
		Logf:     logf,
	}
}

// Redactor knows the secrets that the job's programs are given.
func (j Job) Redactor() *redact.Redactor {
	return redact.New(os.Environ(), append(redact.Lines(j.Cell), j.Exec)...)
}
