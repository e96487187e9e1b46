package render_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

func TestCommandsAreGroupedOnlyIfTheyFailedAlike(t *testing.T) {
	g := NewWithT(t)
	cell := func(k8s, message string) report.Cell {
		return cellOf(k8s, "3.6", report.Result{
			Scenario: "exec/command", Outcome: report.Fail, Violation: "command-failed",
			Cause: "the command given to --exec failed", Message: message, Rerun: "rerun-" + k8s,
		})
	}
	out := renderAll(t, reportOf(
		cell("1.32", "exit status 1: got 404 (0.25s)"), cell("1.33", "exit status 1: got 500 (0.25s)"),
		cell("1.34", "exit status 2: got 404 (0.25s)"), cell("1.35", "exit status 1: got 404 (1m3.5s)"),
	), render.Options{})
	expectEverywhere(g, out, "1: got 404", "1: got 500", "2: got 404", "rerun-1.32", "rerun-1.33", "rerun-1.34")
	g.Expect(out.text).To(ContainSubstring("in k8s 1.32.7, 1.35.7 × etcd 3.6\n"))
	g.Expect(strings.Count(out.annotations, "::error")).To(Equal(3))
}

func TestUpgradesAreGroupedOnlyIfTheyFailedAtTheSameStep(t *testing.T) {
	g := NewWithT(t)
	cell := func(k8s, step, message string) report.Cell {
		result := knownFailure("upgrade/apiserver")
		result.Part, result.Step, result.Message, result.Rerun = report.RoleStore, step, message, "rerun-"+k8s
		return cellOf(k8s, "3.5.12", result)
	}
	const after = "after upgrading API server 1"
	out := renderAll(t, reportOf(cell("1.33", after, after), cell("1.34", "", "before the first step"), cell("1.35", "", "before the first step")), render.Options{})
	expectEverywhere(g, out, after, "before the first step", "rerun-1.33", "rerun-1.34")
	g.Expect(out.text).To(ContainSubstring("in k8s 1.34.7, 1.35.7 × etcd 3.5.12\n"))
}

func TestOneMessageDoesNotStandForAnotherOfItsCause(t *testing.T) {
	cell := func(k8s string, role report.Role, status int, message string) report.Cell {
		result := knownFailure(bookmarks)
		result.Part, result.Evidence.Status, result.Message = role, status, message
		return cellOf(k8s, "3.6", result)
	}
	text := renderAll(t, reportOf(
		cell("1.32", "", 403, "was forbidden"), cell("1.33", "", 502, "met a gateway"),
		cell("1.34", report.RoleClient, 200, "exited at a closed port"), cell("1.35", report.RoleClient, 200, "exited at a page of HTML"),
	), render.Options{}).text
	for _, message := range []string{"was forbidden", "met a gateway", "at a closed port", "at a page of HTML"} {
		NewWithT(t).Expect(text).To(ContainSubstring(message))
	}
}

func TestAResourceThatFailsAScenarioIsNotSaidToWork(t *testing.T) {
	g := NewWithT(t)
	swept := func(resource string) report.Result {
		result := pass("sweep/resource")
		result.Resource, result.APIService, result.WatchList = resource, "v1.example.com", report.Streamed
		return result
	}
	check := func(failing string) output {
		failure := knownFailure("watchlist/stream")
		failure.Resource = failing
		r := reportOf(cellOf("1.35", "3.6", swept("notes.example.com"), swept("pads.example.com"), failure))
		r.Plan.Kind = report.KindCheck
		return renderAll(t, r, render.Options{})
	}
	out := check("notes.example.com")
	expectEverywhere(g, out, "can be read, but failed other scenarios")
	g.Expect(out.text).To(MatchRegexp(`1  can be read, but failed other scenarios\n.*\n +1  passed the read-only probes, streaming lists included`))
	for format, text := range check("").asRead(g) {
		g.Expect(text).NotTo(ContainSubstring("work, streaming"), format)
	}
}
