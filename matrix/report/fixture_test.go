package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// testdata/v1 is what "watchmatrix run --k8s 1.36" wrote. People keep such files as baselines: never write it again.
func TestAVersion1RunStillOpens(t *testing.T) {
	g := NewWithT(t)
	stored := read(g, "testdata/v1/report.json")
	g.Expect(validate(g, compileSchema(g), stored)).To(Succeed())
	for _, path := range []string{"testdata/v1", "testdata/v1/report.json"} {
		r, err := report.Merge(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(withoutKind(g, r)).To(MatchJSON(stored), "nothing in it may be lost")
		g.Expect(statuses(r)).To(HaveExactElements(report.Fail, report.Pass, report.Pass))
		g.Expect(r.Verdict(false).ExitStatus).To(Equal(0))
		g.Expect(r.Verdict(true).ExitStatus).To(Equal(1))
	}
}

// testdata/v1-other was written by the same release: a run with skips and --exec, and two checks.
func TestOtherVersion1ReportsStillOpen(t *testing.T) {
	g := NewWithT(t)
	for file, untested := range map[string]int{"skips.json": 2, "check-a.json": 0} {
		path := "testdata/v1-other/" + file
		r, err := report.Merge(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(r.Verdict(false).ExitStatus).To(BeZero())
		g.Expect(r.Cells[0].Untested).To(HaveLen(untested), "that release did not tell which skips apply")
		r.Cells[0].Untested = nil
		g.Expect(withoutKind(g, r)).To(MatchJSON(read(g, path)), "nothing in it may be lost")
	}
	both, err := report.Merge("testdata/v1-other/check-a.json", "testdata/v1-other/check-b.json")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(statuses(both)).To(HaveExactElements(report.Pass, report.Pass))
}

func TestReportsOfRelease84fcbf8StillOpen(t *testing.T) {
	g := NewWithT(t)
	for file, untested := range map[string]int{"forecast.json": 0, "exec.json": 1, "client.json": 0} {
		path := "testdata/v1-84fcbf8/" + file
		r, err := report.Merge(path)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(r.Cells[0].Untested).To(HaveLen(untested), "that release passed a command that never connected")
		r.Cells[0].Untested = nil
		g.Expect(withoutKind(g, r)).To(MatchJSON(read(g, path)), "nothing in it may be lost")
	}
}

// withoutKind is the report as a release that stated no kind wrote it.
func withoutKind(g Gomega, r report.Report) string {
	return strings.Replace(asJSON(g, r), fmt.Sprintf(`"kind":%q,`, r.Plan.Kind), "", 1)
}

func TestTheKindOfAnEarlierReportIsDerived(t *testing.T) {
	for path, kind := range map[string]report.Kind{
		"v1":                       report.KindRun,
		"v1-84fcbf8/exec.json":     report.KindRun,
		"v1-84fcbf8/client.json":   report.KindClient,
		"v1-84fcbf8/forecast.json": report.KindCheck,
		"v1-other/check-a.json":    report.KindCheck,
	} {
		NewWithT(t).Expect(report.Merge("testdata/"+path)).To(HaveField("Plan.Kind", kind), path)
	}
}

func TestAStatedKindIsNotDerivedAgain(t *testing.T) {
	g := NewWithT(t)
	var plan report.Plan
	g.Expect(json.Unmarshal([]byte(`{"kind": "run", "cells": [{"id": "a", "client": "informer"}]}`), &plan)).To(Succeed())
	g.Expect(plan.Kind).To(Equal(report.KindRun))
}
