//go:build slow

package integration

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// fix is a cell that fails, and the same cell once the remedy has been followed.
type fix struct {
	scenario      report.ScenarioID
	cause         report.CauseID
	remedy        string
	before, after string
}

func TestSlowEachFixEndsItsFailure(t *testing.T) {
	t.Parallel()
	const (
		streaming    = ", apiserverArgs: --feature-gates=WatchList=true"
		experimental = "--experimental-watch-progress-notify-interval=5s"
		plain        = "--watch-progress-notify-interval=5s"
	)
	fixes := []fix{
		{
			"consistent-watch/bookmark-progress", "no-progress-interval", " " + experimental,
			"etcd: 3.5.21, progressNotify: off", "etcd: 3.5.21, progressNotify: off, etcdArgs: " + experimental,
		}, {
			"storage/progress-notify", "no-progress-interval", " " + plain,
			"etcd: 3.6, progressNotify: off", "etcd: 3.6, progressNotify: off, etcdArgs: " + plain,
		}, {
			"consistent-watch/bookmark-progress", "no-bookmarks", "watch cache on",
			"etcd: 3.6, apiserverArgs: --watch-cache=false", "etcd: 3.6, apiserverArgs: --watch-cache=true",
		}, {
			"watchlist/stream", "progress-dropped", "straight at the etcd members",
			"etcd: 3.5.21, etcdProxy: true" + streaming, "etcd: 3.5.21" + streaming,
		}, {
			"consistent-watch/with-bookmarks", "etcd-too-old", "the latest patch of 3.5",
			"etcd: 3.5.12" + streaming, "etcd: 3.5" + streaming,
		}, {
			"storage/delete-at-compaction", "etcd-loses-delete", "the latest patch of 3.5",
			"etcd: 3.5.12", "etcd: 3.5",
		},
	}

	// One run holds them all, so that they wait side by side.
	u, file := newUser(t), "include:\n"
	for i, f := range fixes {
		file += fmt.Sprintf("  - {name: before %d, kubernetes: 1.33, focus: %s, %s}\n", i, f.scenario, f.before)
		file += fmt.Sprintf("  - {name: after %d, kubernetes: 1.33, focus: %s, %s}\n", i, f.scenario, f.after)
	}
	u.write("matrix.yaml", file)
	run := u.run(1, "watchmatrix run --matrix matrix.yaml")

	cells := u.report("_artifacts").Cells
	for i, f := range fixes {
		t.Run(fmt.Sprint(f.cause, " in ", f.scenario), func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(cells[2*i].Results).To(HaveExactElements(And(
				HaveField("Outcome", report.Fail),
				HaveField("CauseID", f.cause),
				HaveField("Remedy", ContainSubstring(f.remedy)),
			)), run.transcript)
			g.Expect(cells[2*i+1].Status).To(Equal(report.Pass), run.transcript)
		})
	}
}

// Beside it, other scenarios make consistent reads, each of which asks the store for progress.
func TestSlowSharedWaitsDoNotHideMissingProgress(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", "{kubernetes: [1.33, 1.36], etcd: 3.6, progressNotify: off}")
	run := u.run(1, "watchmatrix run --matrix matrix.yaml")
	for _, cell := range u.report("_artifacts").Cells {
		for _, id := range []report.ScenarioID{"consistent-watch/bookmark-progress", "storage/progress-notify"} {
			u.Expect(u.result(cell, id)).To(HaveField("CauseID", BeEquivalentTo("no-progress-interval")), run.transcript)
		}
		u.Expect(cell.Count()).To(Equal(map[report.Outcome]int{report.Fail: 2, report.Pass: len(cell.Results) - 2}), run.transcript)
	}
}
