package integration

import (
	"maps"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// failures are a cell's failed scenarios, with their violations.
func failures(cell report.Cell) map[report.ScenarioID]report.Violation {
	failed := map[report.ScenarioID]report.Violation{}
	for _, result := range cell.Results {
		if result.Outcome == report.Fail {
			failed[result.Scenario] = result.Violation
		}
	}
	return failed
}

// With WatchList on, 1.33 behaves as the minors around it do, so one binary shows every column of the stock matrix.
func TestOldEtcdFailsAsIsKnownAndNewEtcdPasses(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", `
kubernetes: 1.33
etcd: [3.5.12, 3.6]
include:
  - {name: streaming, kubernetes: 1.33, etcd: [3.5.12, 3.5.21, 3.6], apiserverArgs: --feature-gates=WatchList=true}
`)
	run := u.run(0, "watchmatrix run --matrix matrix.yaml")
	lines := strings.Split(strings.TrimSpace(run.out()), "\n")
	u.Expect(lines[len(lines)-1]).To(And(ContainSubstring("2 cells pass, 3 cells fail"), ContainSubstring("--strict")))
	u.Expect(run.out()).To(And(ContainSubstring("RequestWatchProgress is disabled"), ContainSubstring("3.5.13")))
	u.Expect(u.report("_artifacts").Gaps()).To(BeEmpty())

	underFaults := map[report.ScenarioID]report.Violation{"storage/future-revision": "out-of-order", "storage/stale-read": "not-linearizable"}
	onOldEtcd := map[report.ScenarioID]report.Violation{
		"storage/slow-watcher":            "silent-expiry",
		"consistent-watch/not-older-than": "too-large-resource-version",
		"storage/request-progress":        "progress-unanswered",
		"storage/delete-at-compaction":    "lost-event",
	}
	streamingOnOldEtcd := map[report.ScenarioID]report.Violation{
		"consistent-watch/most-recent":    "too-large-resource-version",
		"wildcard/most-recent":            "too-large-resource-version",
		"consistent-watch/with-bookmarks": "in-stream-error",
		"watchlist/stream":                "in-stream-error",
		"watchlist/encodings":             "in-stream-error",
	}
	maps.Copy(onOldEtcd, underFaults)
	maps.Copy(streamingOnOldEtcd, onOldEtcd)

	for id, want := range map[report.CellID]struct {
		status   report.Outcome
		failures map[report.ScenarioID]report.Violation
		informer report.WatchList
	}{
		"k8s-1.33_etcd-3.5.12":           {report.Fail, onOldEtcd, report.FellBack},
		"k8s-1.33_etcd-3.6":              {report.Pass, map[report.ScenarioID]report.Violation{}, report.FellBack},
		"k8s-1.33_etcd-3.5.12_streaming": {report.Fail, streamingOnOldEtcd, report.FellBack},
		"k8s-1.33_etcd-3.5.21_streaming": {report.Fail, underFaults, report.Streamed},
		"k8s-1.33_etcd-3.6_streaming":    {report.Pass, map[report.ScenarioID]report.Violation{}, report.Streamed},
	} {
		cell := u.cell("_artifacts", id)
		u.Expect(cell.Status).To(Equal(want.status), "%s", id)
		u.Expect(failures(cell)).To(Equal(want.failures), "%s", id)
		u.Expect(cell.Kubernetes.Observed).To(HavePrefix("1.33."))
		u.Expect(cell.Etcd.Observed).To(HavePrefix(cell.Etcd.Requested))
		u.Expect(u.result(cell, "watchlist/fallback")).To(And(HaveField("Outcome", report.Pass), HaveField("WatchList", want.informer)), "%s", id)
		for scenario := range want.failures {
			u.Expect(u.result(cell, scenario)).To(And(
				HaveField("Expected", true),
				HaveField("Cause", Not(BeEmpty())),
				HaveField("Remedy", Not(BeEmpty())),
				HaveField("Evidence", Not(BeNil())),
			), "%s", id)
		}
	}

	bookmarks := u.result(u.cell("_artifacts", "k8s-1.33_etcd-3.5.12_streaming"), "consistent-watch/with-bookmarks")
	u.Expect(bookmarks.Message).To(ContainSubstring("ERROR 500"))
	u.Expect(u.result(u.cell("_artifacts", "k8s-1.33_etcd-3.5.12_streaming"), "wildcard/most-recent").Message).To(ContainSubstring("504"))

	u.run(1, bookmarks.Rerun+" --strict --out again")
	u.Expect(u.report("again").Cells).To(HaveExactElements(WithTransform(failures, Equal(
		map[report.ScenarioID]report.Violation{bookmarks.Scenario: bookmarks.Violation},
	))))
}

func TestAKnownIssueThatPassesTurnsTheRunRed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", `{kubernetes: 1.33, etcd: 3.6, knownIssues: [{scenario: `+string(quickScenario)+`, violation: wrong-list}]}`)
	u.Expect(u.run(1, quickRun+" --matrix matrix.yaml").out()).To(ContainSubstring("1 known issue that passed"))
	u.Expect(u.result(u.cell("_artifacts", healthyCell), quickScenario)).To(And(HaveField("Outcome", report.Pass), HaveField("Expected", false)))
}

func TestNoProgressIntervalNamesTheFlagAsThatEtcdSpellsIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.run(1, "watchmatrix run --k8s 1.33 --etcd 3.5.21 --progress-notify off --focus consistent-watch/bookmark-progress")
	u.Expect(run.out()).To(And(
		MatchRegexp(`FAIL .* consistent-watch/bookmark-progress`),
		MatchRegexp(`fix .* --experimental-watch-progress-notify-interval=5s`),
		Not(ContainSubstring("--watch-progress-notify-interval")),
	))
}

func TestAProxyThatDropsProgressIsNotBlamedOnTheVersion(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", "{kubernetes: 1.33, etcd: 3.5.21, etcdProxy: true, focus: [consistent-watch/not-older-than, storage/request-progress]}")
	u.run(1, "watchmatrix run --matrix matrix.yaml")
	u.Expect(u.cell("_artifacts", "k8s-1.33_etcd-3.5.21").Results).To(And(HaveLen(2), HaveEach(And(
		HaveField("Outcome", report.Fail),
		HaveField("CauseID", report.CauseID("progress-dropped")),
	))))
}
