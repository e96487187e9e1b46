package runner

import (
	"context"
	"io"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/progress"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

func TestAVerdictOnWhatMayHaveChangedUnseenIsNotKept(t *testing.T) {
	g := NewWithT(t)
	whyStale := func(cell matrix.Cell) string {
		return Options{Backend: e2e.Auto, Repeat: 1}.whyStale(report.Cell{Status: report.Pass}, cell, nil)
	}
	g.Expect(whyStale(matrix.Cell{})).To(BeEmpty())
	g.Expect(whyStale(matrix.Cell{Images: matrix.Images{Node: "node@sha256:abc"}})).To(BeEmpty())
	g.Expect(whyStale(matrix.Cell{Images: matrix.Images{Node: "node:latest"}})).To(ContainSubstring("node:latest"))
	g.Expect(whyStale(matrix.Cell{Front: matrix.Front{Run: "./start.sh"}})).To(ContainSubstring("may have changed"))
	g.Expect(whyStale(matrix.Cell{Client: &matrix.Client{}})).To(ContainSubstring("may have changed"))
}

func TestAVerdictOnACommandIsNotKept(t *testing.T) {
	options := Options{Backend: e2e.Auto, Repeat: 1, Exec: "./test.sh"}
	NewWithT(t).Expect(options.whyStale(report.Cell{Status: report.Pass}, matrix.Cell{}, nil)).To(ContainSubstring("--exec"))
}

func TestAVerdictIsKeptOnlyWhileTheFilesOfItsFlagsAreTheSame(t *testing.T) {
	for name, test := range map[string]struct {
		cell   matrix.Cell
		edited string
	}{
		"a flag of the API server": {matrix.Cell{APIServerArgs: []string{"--audit-policy-file=conf/inner.yaml"}}, "--audit-policy-file"},
		"one in a list":            {matrix.Cell{EtcdArgs: []string{"--auth-token=jwt,pub-key=conf/inner.yaml,ttl=5m"}}, "--auth-token"},
		"a name with spaces":       {matrix.Cell{KineArgs: []string{"--ca-file=my link"}}, "--ca-file"},
		"a folder":                 {matrix.Cell{APIServerArgs: []string{"--cert-dir=conf"}}, "--cert-dir"},
		"a file that it names":     {matrix.Cell{APIServerArgs: []string{"--admission-control-config-file=conf/outer.yaml"}}, "--admission-control-config-file"},
		"what a wrapper runs":      {matrix.Cell{Binaries: matrix.Binaries{Etcd: "wrapper"}}, "binaries.etcd"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			t.Chdir(t.TempDir())
			write := func(path, text string) { g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed()) }
			g.Expect(os.Mkdir("conf", 0o700)).To(Succeed())
			g.Expect(os.Symlink("conf/inner.yaml", "my link")).To(Succeed())
			write("conf/outer.yaml", "plugins: [{path: \"inner.yaml\"}] # this is outer.yaml; see /dev/zero\r\n")
			write("conf/inner.yaml", "first")
			write("wrapper", "#!/bin/sh\nexec ./conf/inner.yaml \"$@\"\n")
			stored := report.Cell{Status: report.Pass, Programs: checksums{}.ofInputs(test.cell)}
			whyStale := func() string {
				return Options{Backend: e2e.Auto, Repeat: 1}.whyStale(stored, test.cell, checksums{}.ofInputs(test.cell))
			}
			write("unrelated.yaml", "new")
			g.Expect(whyStale()).To(BeEmpty())
			write("conf/inner.yaml", "second")
			g.Expect(whyStale()).To(And(ContainSubstring(test.edited), HaveSuffix("has changed since")))
			g.Expect(os.Remove("conf/inner.yaml")).To(Succeed())
			g.Expect(whyStale()).To(ContainSubstring(test.edited))
		})
	}
}

func TestAStaleVerdictIsGoneThoughItsCellNeverRunsAgain(t *testing.T) {
	g := NewWithT(t)
	cell := matrix.Default()[0]
	path := t.TempDir()
	dir, err := resultdir.Create(path, report.Plan{Cells: []report.PlannedCell{{ID: cell.ID()}}})
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	g.Expect(dir.WriteCell(report.Cell{ID: cell.ID(), Results: []report.Result{{Scenario: stream, Outcome: report.Pass, Expected: true}}})).To(Succeed())
	dir.Earlier = []report.Cell{{ID: cell.ID(), Status: report.Pass, Results: []report.Result{{Scenario: stream, Outcome: report.Pass}}}}
	store, err := binaries.New(binaries.Options{Dir: t.TempDir()})
	g.Expect(err).NotTo(HaveOccurred())
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()

	source := &Started{Options: Options{Backend: e2e.Process, Repeat: 1}, Cells: []matrix.Cell{cell}, Binaries: store}
	g.Expect(Runner{Dir: dir, Progress: progress.New(io.Discard, nil)}.Run(interrupted, source)).To(haveStatuses(report.Missing))
	g.Expect(report.Merge(path)).To(HaveField("Cells", ConsistOf(HaveField("Status", report.Missing))))
}
