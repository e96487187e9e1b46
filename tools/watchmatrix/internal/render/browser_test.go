//go:build external

package render_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

// patience only ends a test that hangs.
const patience = 5 * time.Minute

// tab shows reports from files, in a browser that can resolve no host.
type tab struct {
	*WithT
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	options := chromedp.DefaultExecAllocatorOptions[:]
	// chromedp would take Chromium first. Ubuntu 24.04 lets only Google's Chrome and its own snap start their sandbox.
	if chrome, err := exec.LookPath("google-chrome"); err == nil {
		options = append(options, chromedp.ExecPath(chrome))
	}
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(options,
		chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := tab{NewWithT(t), t, ctx}
	b.Expect(chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800))).To(Succeed(), "these tests need chromium or google-chrome on the PATH")
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.Expect(chromedp.Do(b.ctx, steps...)).To(Succeed())
}

func (b tab) open(r report.Report) {
	b.do(chromedp.Navigate("file://" + filepath.Join(renderAll(b.t, r, render.Options{}).dir, resultfile.HTML)))
}

func (b tab) click(selector string) { b.do(chromedp.Click(chromedp.CSS(selector))) }

func evaluate[T any](b tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	b.Expect(err).NotTo(HaveOccurred())
	return value
}

// onScreen gives the text of the matching elements that can be seen without scrolling.
func (b tab) onScreen(selector string) []string {
	return evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => {
		const box = e.getBoundingClientRect()
		return e.checkVisibility() && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth
	}).map(e => e.textContent)`, selector))
}

// photograph keeps a picture if the test runs with -artifacts.
func (b tab) photograph(name string) {
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o644)).To(Succeed())
}

func TestBrowserIsChromeWhereChromiumHasNoSandbox(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	browser, err := exec.LookPath("google-chrome")
	if err != nil {
		browser, err = exec.LookPath("chromium")
	}
	g.Expect(err).NotTo(HaveOccurred())
	for name, script := range map[string]string{"chromium": "echo 'No usable sandbox!' >&2; exit 1", "google-chrome": fmt.Sprintf(`exec %q "$@"`, browser)} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700)).To(Succeed())
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	newTab(t)
}

func TestBrowserShowsAFailingCellsCauseOnAClick(t *testing.T) {
	b := newTab(t)
	b.open(qualification())
	b.Expect(b.onScreen(".tile .status")).To(HaveExactElements("FAIL (known)", "PASS", "FAIL (known)", "PASS"))
	b.Expect(b.onScreen("#causes .cause")).To(ConsistOf(oldEtcd))
	b.Expect(evaluate[string](b, `document.querySelector("#cells").innerText`)).NotTo(ContainSubstring(oldEtcd))

	b.click(`[data-cell="k8s-1.36_etcd-3.5.9"]`)
	b.Expect(b.onScreen(".cell:target .label")).To(ConsistOf("k8s 1.36.7 × etcd 3.5.9"))
	b.Expect(b.onScreen(".cell .facts dd")).To(ContainElements(oldEtcd, upgrade))
	b.Expect(b.onScreen(".cell .command")).To(ContainElement(HavePrefix("GET /api/v1/configmaps?watch=true")))
	drawn := evaluate[[]float64](b, `[...document.querySelector(".cell:target .lanes").querySelectorAll("use")].map(e => e.getBoundingClientRect().x)`)
	b.Expect(drawn).To(HaveLen(5))
	request, write, event, bookmark, failure := drawn[0], drawn[1], drawn[2], drawn[3], drawn[4]
	b.Expect(write < request && request < event && event < bookmark && bookmark < failure).To(BeTrue(), "%v", drawn)

	b.click(".cell:target .back")
	b.Expect(b.onScreen(".tile")).To(HaveLen(4))
}

func TestBrowserLeadsFromAResourceToItsEvidence(t *testing.T) {
	b := newTab(t)
	b.open(sweep())
	b.Expect(b.onScreen(".answers summary .badge")).To(HaveExactElements("20", "10", "560", "10"))
	b.click(".answers dd:last-child a:last-of-type")
	b.Expect(b.onScreen(".cell .command")).To(ConsistOf("GET /apis/kind429s.group42.example.com"))
}

func TestBrowserRunsAndLoadsNothing(t *testing.T) {
	b := newTab(t)
	const text = `"><script>document.title = "ran"</script><img src="x.png">`
	b.open(saying(text)[0])
	b.Expect(b.onScreen(".caveat span")).To(ContainElement(text))
	b.Expect(evaluate[int](b, `document.querySelectorAll("script, img, link, [src]").length + performance.getEntriesByType("resource").length`)).To(BeZero())
}

func TestBrowserFitsEveryScreen(t *testing.T) {
	b := newTab(t)
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		b.Expect(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})).Error().NotTo(HaveOccurred())
		for _, width := range []int64{1280, 375} {
			b.do(chromedp.EmulateViewport(width, 900))
			for name, r := range map[string]report.Report{"run": realRun(t), "trouble": troubled(), "check": sweep()} {
				name = fmt.Sprint(name, "-", width, "-", scheme)
				b.open(r)
				b.photograph(name)
				b.Expect(b.onScreen(".tile")).To(HaveLen(evaluate[int](b, `document.querySelectorAll(".tile").length`)), name)
				b.click(".tile.fail, .answers a")
				b.photograph(name + "-cell")
				b.Expect(evaluate[int64](b, "document.documentElement.scrollWidth")).To(BeNumerically("<=", width), name)
			}
		}
		backgrounds[evaluate[string](b, "getComputedStyle(document.body).backgroundColor")] = true
	}
	b.Expect(backgrounds).To(HaveLen(2))
}
