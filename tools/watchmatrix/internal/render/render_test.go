package render_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

func expectEverywhere(g Gomega, out output, phrases ...string) {
	for format, text := range out.asRead(g) {
		for _, phrase := range phrases {
			g.Expect(text).To(ContainSubstring(phrase), format)
		}
	}
}

func TestTextOfOneFailure(t *testing.T) {
	fallback := pass("watchlist/fallback")
	fallback.WatchList, fallback.StreamError = report.FellBack, "ERROR 500"
	r := reportOf(cellOf("1.35", "3.6", pass(bookmarks)), cellOf("1.35", "3.5.12", knownFailure(bookmarks), fallback))
	NewWithT(t).Expect(renderAll(t, r, render.Options{}).text).To(Equal(
		`FAIL  k8s 1.35.7 × etcd 3.5.12  consistent-watch/with-bookmarks  in-stream-error  (known issue)
  GET /api/v1/configmaps?watch=true&allowWatchBookmarks=true
  200, then after 4 ms: ERROR 500 "RequestWatchProgress is disabled"
  cause   etcd is older than 3.5.13, so the API server will not ask it for progress
  fix     upgrade every etcd member to 3.5.13 or later
  see     https://example.com/3080
  rerun   watchmatrix run --focus consistent-watch/with-bookmarks

              etcd 3.5.12    etcd 3.6
k8s 1.35      FAIL (known)   PASS
  WatchList   broken

As expected: 1 cell passes, 1 cell fails; the exit status is 0 because every failure is a known issue (--strict makes it 1)
`))
}

func TestCausesWithOneFixAreToldOnce(t *testing.T) {
	old, lost := knownFailure(bookmarks), knownFailure("storage/delete-at-compaction")
	old.Part, lost.Part, lost.Cause = report.RoleStore, report.RoleStore, "etcd forgets a delete"
	text := renderAll(t, reportOf(cellOf("1.35", "3.5.12", old, lost)), render.Options{}).text
	NewWithT(t).Expect(text).To(And(ContainSubstring(old.Cause), ContainSubstring(lost.Cause)))
	NewWithT(t).Expect(strings.Count(text, old.Remedy)).To(Equal(1))
}

func TestColourAddsNothingButColour(t *testing.T) {
	g := NewWithT(t)
	coloured := renderAll(t, troubled(), render.Options{Color: true}).text
	g.Expect(coloured).To(ContainSubstring("\x1b[1;31mFAIL"))
	g.Expect(regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, "")).To(Equal(renderAll(t, troubled(), render.Options{}).text))
}

func TestACauseIsToldOnce(t *testing.T) {
	g, out := NewWithT(t), renderAll(t, qualification(), render.Options{})
	causes, _, _ := strings.Cut(out.html, `id="cells"`)
	for _, text := range []string{out.text, out.markdown, causes, out.annotations} {
		g.Expect(strings.Count(text, oldEtcd)).To(Equal(1), text)
		g.Expect(strings.Count(text, upgrade)).To(Equal(1), text)
	}
	expectEverywhere(g, out, bookmarks, "watchlist/stream", "2 cells", "FAIL (known)")
}

func TestFixesThatDifferSayWhichEtcdTheyAreFor(t *testing.T) {
	cell := func(k8s, etcd, remedy string) report.Cell {
		result := knownFailure(bookmarks)
		result.Remedy = remedy
		return cellOf(k8s, etcd, result)
	}
	r := reportOf(cell("1.35", "3.5.12", "old flag"), cell("1.35", "3.5.21", "old flag"), cell("1.35", "3.6", "new flag"), cell("1.36", "3.6", "new flag"))
	expectEverywhere(NewWithT(t), renderAll(t, r, render.Options{}), "on etcd 3.5.12, 3.5.21: old flag", "on etcd 3.6: new flag")
}

func TestEveryKindOfTroubleIsShown(t *testing.T) {
	expectEverywhere(NewWithT(t), renderAll(t, troubled(), render.Options{}),
		"1 skipped", "the target has no etcd client", "partly known", "PASS (unexpected)", "remove or narrow the known issue",
		"the probe missed its moment", "no scenario passed or failed", "unknown flag --nope", "MISSING", "1 planned cell is missing")
}

func TestNoCellHidesAnotherInTheGrid(t *testing.T) {
	twin := cellOf("1.35", "3.6", knownFailure(bookmarks))
	twin.ID += "_twin"
	text := renderAll(t, reportOf(twin, cellOf("1.35", "3.6", pass(bookmarks))), render.Options{}).text
	NewWithT(t).Expect(text).To(MatchRegexp(`k8s 1.35 +FAIL \(known\)\nk8s 1.35 \(k8s-1.35_etcd-3.6\) +PASS\n`))
}

func TestFilesCarryProvenanceAndTheSignature(t *testing.T) {
	g, out := NewWithT(t), renderAll(t, qualification(), render.Options{})
	for _, file := range []string{out.markdown, out.html, out.junit} {
		for _, fact := range []string{"1.35.7", "sha256:abc", "sha256:def", "--watch-cache=true", "WatchList=true", "process", "v1.2.3", "2026-03-01 12:00 UTC"} {
			g.Expect(file).To(ContainSubstring(fact))
		}
	}
	dir, err := resultdir.Create(out.dir, qualification().Plan)
	g.Expect(err).NotTo(HaveOccurred(), "a rerun may replace every file")
	g.Expect(dir.Close()).To(Succeed())
}

func TestAPartialRunNeverReadsAsAQualification(t *testing.T) {
	g := NewWithT(t)
	g.Expect(renderAll(t, qualification(), render.Options{}).markdown).To(ContainSubstring("# Qualification report"))
	focused := qualification()
	focused.Plan.Partial = []string{"a focus leaves out 3 scenarios"}
	for gap, r := range map[string]report.Report{
		focused.Plan.Partial[0]:     focused,
		"1 of the 4 planned cells":  qualification().Only("k8s-1.35_etcd-3.6.18"),
		"1 planned cell is missing": report.New(qualification().Plan, qualification().Cells[1:]...),
	} {
		out := renderAll(t, r, render.Options{})
		for format, text := range out.asRead(g) {
			top := fmt.Sprintf("%.160s", strings.Join(strings.Fields(text), " "))
			g.Expect(top).To(And(ContainSubstring("not a qualification"), ContainSubstring(gap)), format)
			g.Expect(text).NotTo(Or(ContainSubstring("Qualification"), ContainSubstring("keep their promises")), format)
		}
		g.Expect(out.junit).To(ContainSubstring(gap))
	}
}

func TestBaselineInEveryFormat(t *testing.T) {
	g := NewWithT(t)
	before := reportOf(cellOf("1.35", "3.6", pass("s/broke"), knownFailure("s/mended"), pass("s/old")), cellOf("1.31", "3.6", pass("s/a")))
	before.Plan.Tool = "v0.9.0"
	r := reportOf(cellOf("1.35", "3.6", knownFailure("s/broke"), pass("s/mended"), pass("s/new")))
	r.Baseline = report.Diff(before, r)
	out := renderAll(t, r, render.Options{})
	for format, text := range out.asRead(g) {
		g.Expect(strings.Join(strings.Fields(text), " ")).To(MatchRegexp(`Since the baseline .*watchmatrix v0.9.0.*`+
			`Newly failing \(1\) ?k8s-1.35_etcd-3.6 s/broke: pass → fail \(in-stream-error\) `+
			`Newly fixed \(1\) ?k8s-1.35_etcd-3.6 s/mended: fail → pass `+
			`Added \(1\) ?k8s-1.35_etcd-3.6 s/new: absent → pass `+
			`Removed \(2\) ?k8s-1.35_etcd-3.6 s/old: pass → absent ?k8s-1.31_etcd-3.6: pass → absent`), format)
	}
	expectEverywhere(g, out, "1 new failure since the baseline")
	g.Expect(out.annotations).To(HavePrefix("::error title=Newly failing (1)::k8s-1.35_etcd-3.6 s/broke"))

	r.Baseline = report.Diff(r, r)
	expectEverywhere(g, renderAll(t, r, render.Options{}), "othing changed")
}

func TestRepeatsAreCounted(t *testing.T) {
	flaky := knownFailure(bookmarks)
	flaky.Repeats = map[report.Outcome]int{report.Pass: 7, report.Fail: 3}
	expectEverywhere(NewWithT(t), renderAll(t, reportOf(cellOf("1.35", "3.6", flaky)), render.Options{}), "passed 7 of 10, failed 3 of 10")
}

func TestACheckOfManyResourcesStaysShort(t *testing.T) {
	g, r := NewWithT(t), sweep()
	r.Baseline = report.Diff(report.New(r.Plan, report.Cell{ID: "cluster"}), r)
	out := renderAll(t, r, render.Options{})
	expectEverywhere(g, out, noMarker, "v1.group41.example.com", "kind420s", "offer no streaming lists", "kind500s", "streaming lists included", "560")
	summary, _, _ := strings.Cut(out.markdown, "<details>")
	for _, text := range []string{out.text, summary} {
		g.Expect(strings.Count(text, "\n")).To(BeNumerically("<", 60), text)
		g.Expect(strings.Count(text, noMarker)).To(Equal(1))
		g.Expect(text).NotTo(ContainSubstring("etcd"), "nothing is known of it")
	}
	for _, result := range r.Cells[0].Results {
		for _, file := range []string{out.markdown, out.html, out.junit} {
			g.Expect(strings.Contains(file, result.Resource)).To(BeTrue(), result.Resource)
		}
	}
}

func TestOnlyTheSweepIsCountedByResource(t *testing.T) {
	g, r := NewWithT(t), sweep()
	for i := range 150 {
		r.Cells[0].Results[i] = r.Cells[0].Results[410]
		r.Cells[0].Results[i].APIService = fmt.Sprint("v", i/10, ".group41.example.com")
	}
	own := pass("consistent-watch/resume")
	own.Resource, own.APIService = "secrets", "v1."
	r.Cells[0].Results = append(r.Cells[0].Results, own)
	out := renderAll(t, r, render.Options{})
	g.Expect(out.text).To(ContainSubstring("\n  on v11.group41.example.com: kind410s\n  and 4 more APIServices, listed in report.html\n"))
	g.Expect(out.text).NotTo(MatchRegexp(`\d  passed`))
	g.Expect(out.markdown).To(ContainSubstring("| consistent-watch/resume secrets | PASS |"))
}

func TestAnnotationsAreErrorsOnlyForWhatTurnsTheRunRed(t *testing.T) {
	g := NewWithT(t)
	g.Expect(renderAll(t, qualification(), render.Options{}).annotations).To(MatchRegexp(`^::warning title=FAIL 2 cells%2C 2 scenarios .*\n$`))
	g.Expect(renderAll(t, qualification(), render.Options{Strict: true}).annotations).To(MatchRegexp(`^::error .*\n$`))
	g.Expect(renderAll(t, troubled(), render.Options{}).annotations).To(MatchRegexp(`^(::error .*\n){6}$`))
}

func TestStepSummaryIsAppendedAndFitsGitHubsLimit(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "summary")
	const earlier = "an earlier command's summary\n"
	g.Expect(os.WriteFile(path, []byte(earlier), 0o644)).To(Succeed())
	var results []report.Result
	for i := range 300 {
		results = append(results, report.Result{Scenario: "s/a", Outcome: report.Error, Message: strings.Repeat(fmt.Sprint(i, " "), 1500)})
	}
	g.Expect(render.Actions(io.Discard, path, reportOf(cellOf("1.35", "3.6", results...)), render.Options{})).To(Succeed())
	summary, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(summary) - len(earlier)).To(BeNumerically("<=", 1<<20))
	g.Expect(string(summary)).To(And(HavePrefix(earlier+"# "), HaveSuffix("see report.html.\n")))
}
