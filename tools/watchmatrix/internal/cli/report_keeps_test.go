package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

func TestReportOnAnotherFolderLeavesTheLastRunBe(t *testing.T) {
	g := NewWithT(t)
	last := storeRun(t, map[report.CellID]report.Outcome{"a": report.Fail, "b": report.Pass})
	other := storeRun(t, map[report.CellID]report.Outcome{"a": report.Pass, "b": report.Pass})
	statusOfA := func(dir string) report.Outcome {
		merged, err := report.Merge(dir)
		g.Expect(err).NotTo(HaveOccurred())
		return merged.Cells[0].Status
	}
	t.Chdir(t.TempDir())
	g.Expect(os.CopyFS("_artifacts", os.DirFS(last))).To(Succeed())

	status, printed := runReport(t, nil, other, "--baseline", "_artifacts")
	g.Expect(status).To(BeZero(), printed)
	g.Expect(printed).To(ContainSubstring("this report goes to _artifacts/aside"))
	g.Expect(statusOfA("_artifacts")).To(Equal(report.Fail))
	g.Expect(statusOfA("_artifacts/aside")).To(Equal(report.Pass))

	// A script that merges again finds its report where it did the first time.
	t.Chdir(t.TempDir())
	runReport(t, nil, last)
	runReport(t, nil, other)
	g.Expect(statusOfA("_artifacts")).To(Equal(report.Pass))
}

func storeCheck(t *testing.T, name string, started int64, outcome report.Outcome) string {
	g, path := NewWithT(t), t.TempDir()
	dir, err := resultdir.Create(path, report.Plan{Kind: report.KindCheck, Cells: []report.PlannedCell{{ID: "check", Name: name}}})
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	results := []report.Result{{Scenario: "s/1", Outcome: outcome, Expected: outcome == report.Pass}}
	g.Expect(dir.WriteCell(report.Cell{ID: "check", Started: time.Unix(started, 0), Results: results})).To(Succeed())
	return path
}

func TestTheChecksOfTwoClustersAreTwoCells(t *testing.T) {
	g := NewWithT(t)
	prod, staging := storeCheck(t, "arn:aws:eks/Prod", 1, report.Pass), storeCheck(t, "staging", 2, report.Pass)
	namesake := storeCheck(t, "staging", 3, report.Fail)
	for range 2 { // the second time, prod holds them all already
		status, printed := runReport(t, nil, prod, staging, namesake, staging, "--out", prod)
		g.Expect(status).To(Equal(1), printed)
		g.Expect(printed).To(MatchRegexp(`PASS  arn:aws:eks/Prod .*\nPASS  staging .*\nFAIL  staging #2 `))
	}
	merged, err := report.Merge(prod)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(merged.Cells).To(HaveExactElements(
		HaveField("ID", BeEquivalentTo("check_arn-aws-eks-prod")), HaveField("ID", BeEquivalentTo("check_staging")), HaveField("Status", report.Fail),
	))
}

func TestAReportAsWindowsSavesItOpens(t *testing.T) {
	g := NewWithT(t)
	plain, err := os.ReadFile("../../../../matrix/report/testdata/v1/report.json")
	g.Expect(err).NotTo(HaveOccurred())
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(plain)
	g.Expect(err).NotTo(HaveOccurred())
	for _, saved := range [][]byte{append([]byte("\ufeff"), plain...), wide} {
		path := filepath.Join(t.TempDir(), "report.json")
		g.Expect(os.WriteFile(path, saved, 0o644)).To(Succeed())
		status, printed := runReport(t, nil, path, "--out", t.TempDir())
		g.Expect(status).To(BeZero(), printed)
		g.Expect(printed).To(ContainSubstring("2 cells pass, 1 cell fails"))
	}
}

func TestAReportPastTheLimitIsRefused(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "report.json")
	g.Expect(os.WriteFile(path, nil, 0o644)).To(Succeed())
	g.Expect(os.Truncate(path, 500<<20)).To(Succeed())
	status, printed := runReport(t, nil, path, "--out", t.TempDir())
	g.Expect(status).To(Equal(2))
	g.Expect(printed).To(ContainSubstring("larger than the limit of 256 MiB"))
}

func TestEachKnownIssueOfADiagnosisKeepsItsReason(t *testing.T) {
	g, path := NewWithT(t), t.TempDir()
	dir, err := resultdir.Create(path, report.Plan{Cells: []report.PlannedCell{{ID: "a"}}})
	g.Expect(err).NotTo(HaveOccurred())
	known := func(scenario report.ScenarioID, reason, link string) report.Result {
		return report.Result{Scenario: scenario, Outcome: report.Fail, Expected: true, Cause: "the same", KnownIssue: &report.KnownIssue{Cause: reason, Link: link}}
	}
	g.Expect(dir.WriteCell(report.Cell{ID: "a", Results: []report.Result{
		known("s/1", "first reason", ""), known("s/2", "second reason", "https://example.test/2"),
	}})).To(Succeed())
	g.Expect(dir.Close()).To(Succeed())
	_, printed := runReport(t, nil, path, "--out", path)
	reasons := And(ContainSubstring("first reason"), ContainSubstring("second reason"))
	g.Expect(printed).To(reasons)
	for _, file := range []string{resultfile.Markdown, resultfile.HTML, resultfile.JUnit} {
		g.Expect(os.ReadFile(filepath.Join(path, file))).To(reasons, file)
	}
}
