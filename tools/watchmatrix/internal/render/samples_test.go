package render_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

const (
	oldEtcd   = "etcd is older than 3.5.13, so the API server will not ask it for progress"
	upgrade   = "upgrade every etcd member to 3.5.13 or later"
	noMarker  = "the API accepts a streaming list and never ends it, so informers hang"
	bookmarks = "consistent-watch/with-bookmarks"
)

func pass(scenario report.ScenarioID) report.Result {
	return report.Result{Scenario: scenario, Outcome: report.Pass, Expected: true, DurationMS: 120}
}

func knownFailure(scenario report.ScenarioID) report.Result {
	return report.Result{
		Scenario: scenario, Outcome: report.Fail, Expected: true, Violation: "in-stream-error",
		Message: `200, then after 4 ms: ERROR 500 "RequestWatchProgress is disabled"`, Cause: oldEtcd, Remedy: upgrade,
		Rerun:      "watchmatrix run --focus " + string(scenario),
		KnownIssue: &report.KnownIssue{Violation: "in-stream-error", Link: "https://example.com/3080"},
		Evidence: &report.Evidence{Request: "GET /api/v1/configmaps?watch=true&allowWatchBookmarks=true", Status: 200, Timeline: []report.Moment{
			{AtMS: -4, Kind: report.MomentWrite, Text: "create a"},
			{AtMS: 0, Kind: report.MomentRequest, Text: "sent"},
			{AtMS: 2, Kind: report.MomentEvent, Text: "ADDED a"},
			{AtMS: 3, Kind: report.MomentBookmark, Text: "BOOKMARK"},
			{AtMS: 4, Kind: report.MomentError, Text: "ERROR 500"},
		}},
	}
}

func cellOf(k8s, etcd string, results ...report.Result) report.Cell {
	return report.Cell{
		ID: report.CellID("k8s-" + k8s + "_etcd-" + etcd), Results: results,
		Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), DurationMS: 30000,
		Environment: report.Environment{
			Backend:    "process",
			Kubernetes: report.Component{Requested: k8s, Observed: k8s + ".7", Digest: "sha256:abc", Flags: []string{"--watch-cache=true"}},
			Etcd:       report.Component{Requested: etcd, Observed: etcd, Digest: "sha256:def"},
			Gates:      map[string]bool{"WatchList": true},
		},
	}
}

func planOf(cells ...report.Cell) report.Plan {
	plan := report.Plan{Tool: "v1.2.3"}
	for _, cell := range cells {
		planned := report.PlannedCell{ID: cell.ID, Kubernetes: cell.Kubernetes.Requested, Etcd: cell.Etcd.Requested}
		for _, result := range cell.Results {
			if result.Resource == "" {
				planned.Scenarios = append(planned.Scenarios, result.Scenario)
			}
		}
		plan.Cells = append(plan.Cells, planned)
	}
	return plan
}

func reportOf(cells ...report.Cell) report.Report { return report.New(planOf(cells...), cells...) }

// realRun is Kubernetes 1.36 on three versions of etcd.
func realRun(t testing.TB) report.Report {
	r, err := report.Merge("../../../../matrix/report/testdata/v1")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return r
}

// qualification fails on its old etcd, as known.
func qualification() report.Report {
	var cells []report.Cell
	for _, k8s := range []string{"1.35", "1.36"} {
		cells = append(cells,
			cellOf(k8s, "3.6.18", pass(bookmarks), pass("watchlist/stream"), pass("watchlist/fallback")),
			cellOf(k8s, "3.5.9", knownFailure(bookmarks), knownFailure("watchlist/stream"), pass("watchlist/fallback")))
	}
	return reportOf(cells...)
}

// troubled has a cell for each kind of trouble.
func troubled() report.Report {
	surprise, cured := knownFailure("s/a"), pass("s/a")
	surprise.Expected, surprise.KnownIssue = false, nil
	cured.Expected, cured.KnownIssue = false, &report.KnownIssue{Violation: "lost-event"}
	skip := report.Result{Scenario: "s/b", Outcome: report.Skip, Expected: true, Message: "the target has no etcd client"}
	cells := []report.Cell{
		cellOf("1.30", "3.6", pass("s/a"), skip),
		cellOf("1.31", "3.6", surprise, knownFailure("s/b")),
		cellOf("1.32", "3.6", cured, pass("s/b")),
		cellOf("1.33", "3.6", pass("s/a"), report.Result{Scenario: "s/b", Outcome: report.Error, Message: "the probe missed its moment"}),
		cellOf("1.34", "3.6", skip),
		cellOf("1.35", "3.6", pass("s/a"), pass("s/b")),
		cellOf("1.36", "3.6", pass("s/a"), pass("s/b")),
	}
	plan := planOf(cells...)
	cells[5].Results, cells[5].Problem = nil, "etcd exited at start:\nunknown flag --nope"
	return report.New(plan, cells[:6]...)
}

// sweep is a check of 600 resources in 60 APIServices: 20 hang, 10 refuse, 10 are forbidden and the rest stream.
func sweep() report.Report {
	cell := report.Cell{ID: "cluster", Environment: report.Environment{Kubernetes: report.Component{Observed: "1.35.12"}}}
	for i := range 600 {
		group := fmt.Sprintf("group%d.example.com", i/10)
		r := pass("sweep/resource")
		r.Resource, r.APIService, r.WatchList = fmt.Sprintf("kind%ds.%s", i, group), "v1."+group, report.Streamed
		switch i / 10 {
		case 41, 42:
			r.Outcome, r.Expected, r.WatchList, r.Violation = report.Fail, false, "", "no-end-marker"
			r.Cause, r.Remedy, r.Message = noMarker, "turn the WatchList gate off in that API server", r.Resource+" sent no end marker in 10 s"
			r.Evidence = &report.Evidence{Request: "GET /apis/" + r.Resource, Status: 200, Timeline: []report.Moment{{Kind: report.MomentRequest, Text: "sent"}}}
		case 50:
			r.WatchList = report.Refused
		case 55:
			r.Outcome, r.WatchList, r.Message = report.Skip, "", r.Resource+" is forbidden"
		}
		cell.Results = append(cell.Results, r)
	}
	plan := planOf(cell)
	plan.Kind = report.KindCheck
	return report.New(plan, cell)
}

// output is a report in every format.
type output struct {
	dir                                               string
	text, markdown, html, junit, annotations, summary string
}

func renderAll(t testing.TB, r report.Report, options render.Options) output {
	g, dir := NewWithT(t), t.TempDir()
	var text, annotations strings.Builder
	g.Expect(render.Text(&text, r, options)).To(Succeed())
	g.Expect(render.Files(dir, r, options)).To(Succeed())
	g.Expect(render.Actions(&annotations, filepath.Join(dir, "summary"), r, options)).To(Succeed())
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		g.Expect(err).NotTo(HaveOccurred())
		return string(data)
	}
	return output{dir, text.String(), read(resultfile.Markdown), read(resultfile.HTML), read(resultfile.JUnit), annotations.String(), read("summary")}
}
