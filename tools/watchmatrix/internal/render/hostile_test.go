package render_test

import (
	"encoding/xml"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/joshdk/go-junit"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

// markup must come out of every format exactly as it went in.
func markup() []string {
	return []string{
		"<script>alert(1)</script>", `"><img src=x onerror=alert(1)>`, "</details></style></title>", "<!-- c", "]]>", "&amp;",
		"a | b", `a \| b`, "`code`", "```", "**b** _i_ ~~s~~", "[a](javascript:alert(1))", "![a](b)", "# h", "> q", "- item", "1. item",
		"---", "www.example.com", "javascript:alert(1)", `\`, "100%0A",
	}
}

// controls must be defused.
func controls() []string {
	return []string{
		"::error::forged", "a\n::error::forged", "a\r::error::forged", "a\n \t::stop-commands::x", "##[error]forged",
		"\x1b[2J\x1b]0;title\a", "a\x00b", "\u009b31m", "\u202egnp.exe", "a\u2028b", "\xff\xfe", "a\n\n# h\n\n    code\n<script>",
	}
}

// saying gives reports in which every field of free text holds the text, fields that are added later included.
func saying(text string) []report.Report {
	full := knownFailure("s/full")
	full.Expected, full.Notes = false, []string{""}
	bare := report.Result{Outcome: report.Error, Notes: []string{""}}
	swept, skip := pass(""), report.Result{Outcome: report.Skip, Expected: true}
	swept.WatchList = report.Refused
	cell := cellOf("1.35", "3.6", full, bare, swept, skip, knownFailure(""))
	cell.Forecast = &report.Forecast{Verdict: report.Breaks, Prospects: []report.Prospect{{Verdict: report.Breaks}}}
	r := reportOf(cell)
	r.Plan.Partial, r.Plan.Cells[0].Settings = []string{""}, []string{""}
	r.Baseline = &report.Comparison{Gaps: []string{""}, Changes: []report.Change{{Kind: report.NewlyFailing}}}
	fill(reflect.ValueOf(&r), text)
	r.Cells[0].Gates = map[string]bool{text: true}
	results := r.Cells[0].Results
	results[1].Cause, results[1].Resource, results[3].Resource = "", "", ""
	results[0].WatchList, results[2].Scenario, results[4].Scenario = report.Streamed, "sweep/resource", "sweep/resource"
	for _, i := range []int{0, 2, 4} {
		results[i].Resource += "s" // or it would be shortened, for ending like its APIService
	}

	check := r
	check.Plan.Kind = report.KindCheck
	return []report.Report{r, check}
}

func fill(value reflect.Value, text string) {
	switch value.Kind() {
	case reflect.Pointer:
		fill(value.Elem(), text)
	case reflect.Struct:
		for i := range value.NumField() {
			if value.Type().Field(i).IsExported() {
				fill(value.Field(i), text)
			}
		}
	case reflect.Slice:
		for i := range value.Len() {
			fill(value.Index(i), text)
		}
	case reflect.String:
		switch value.Interface().(type) {
		case report.Outcome, report.Outlook, report.WatchList, report.MomentKind, report.ChangeKind:
		default:
			value.SetString(text)
		}
	}
}

// expectInert holds each format to the structure that it has with harmless text.
func expectInert(t *testing.T, text string, harmless []output) (outputs []output) {
	g, about := NewWithT(t), fmt.Sprintf("with %q", text)
	for i, r := range saying(text) {
		out := renderAll(t, r, render.Options{})
		outputs = append(outputs, out)
		for _, file := range []string{out.text, out.markdown, out.html, out.junit, out.annotations, out.summary} {
			g.Expect(utf8.ValidString(file)).To(BeTrue(), about)
			g.Expect(strings.IndexFunc(file, func(r rune) bool {
				return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl)
			})).To(Equal(-1), about)
		}
		g.Expect(out.text).NotTo(MatchRegexp(`(?m)^\s*::|##\[`), about)
		g.Expect(out.annotations).To(MatchRegexp(`^(::(error|warning) title=[^:,\n]*::.*\n){%d}$`, strings.Count(harmless[i].annotations, "\n")), about)
		g.Expect(skeleton(parseHTML(g, out.html))).To(Equal(skeleton(parseHTML(g, harmless[i].html))), about)
		g.Expect(skeleton(parseMarkdown(g, out.markdown))).To(Equal(skeleton(parseMarkdown(g, harmless[i].markdown))), about)
		g.Expect(xml.Unmarshal([]byte(out.junit), new(struct{}))).To(Succeed(), about)
	}
	return outputs
}

func renderHarmless(t *testing.T) (outputs []output) {
	for _, r := range saying("innocuous") {
		outputs = append(outputs, renderAll(t, r, render.Options{}))
	}
	return outputs
}

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	g, harmless := NewWithT(t), renderHarmless(t)
	wanted := harmless[0].asRead(g)
	for _, text := range markup() {
		out := expectInert(t, text, harmless)[0]
		for format, shown := range out.asRead(g) {
			want := strings.ReplaceAll(wanted[format], "innocuous", text)
			g.Expect(strings.Fields(shown)).To(Equal(strings.Fields(want)), "%q in %s", text, format)
		}
		suites, err := junit.Ingest([]byte(out.junit))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(suites[0].Tests[1].Message).To(Equal(text))
	}
}

func TestControlsAreDefused(t *testing.T) {
	t.Parallel()
	harmless := renderHarmless(t)
	for _, text := range controls() {
		expectInert(t, text, harmless)
	}
}

func TestAnyMixOfThemIsInert(t *testing.T) {
	t.Parallel()
	harmless := renderHarmless(t)
	pieces := rapid.SliceOfN(rapid.SampledFrom(append(append(markup(), controls()...), " ", "\n", ":", "#", "_", "*")), 1, 5)
	for seed := range 40 {
		expectInert(t, strings.Join(pieces.Example(seed), "")+"x", harmless)
	}
}

func TestCleanKeepsOrdinaryTextAndShowsTheRest(t *testing.T) {
	for text, want := range map[string]string{
		`GET /a?b=c → 200 "ü" [::1]`: `GET /a?b=c → 200 "ü" [::1]`,
		"a\x1b[0m\n":                 `a\x1b[0m\n`,
		"  ::error::x":               `  \::error::x`,
	} {
		NewWithT(t).Expect(render.Clean(text)).To(Equal(want))
	}
}
