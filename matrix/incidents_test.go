//go:build external

package matrix_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

type symptom struct {
	// status is that of the HTTP response, or zero where the evidence is not one request's.
	status  int
	message string
	cause   report.CauseID
	part    report.Role
}

const progressDisabled = `ERROR 500 ".*RequestWatchProgress is disabled"`

func TestIncidentsFailAsReportedAndTheirTwinsPass(t *testing.T) {
	expectSymptoms(t, "incidents", incidentTwin, map[string]symptom{
		"old-etcd":            {200, progressDisabled, "etcd-too-old", report.RoleStore},
		"aggregated-forwards": {422, `HTTP 422 .*sendInitialEvents is forbidden`, "aggregated-forwards", report.RoleAggregated},
		"aggregated-strips":   {0, `the informer has not synced`, "aggregated-no-marker", report.RoleAggregated},
		"no-interval":         {200, `no bookmark reached the store's revision`, "no-progress-interval", report.RoleStore},
		"member-name":         {0, `etcd-2 advertises https://etcd-2\.invalid:\d+, and that name does not resolve: no such host`, "member-name-gone", report.RoleStore},
		"no-restart":          {200, progressDisabled, "apiserver-needs-restart", report.RoleAPIServer},
		"no-bump":             {0, `the revision went back .* an open informer still holds what the restore undid`, "restore-without-bump", report.RoleStore},
		"wildcard":            {200, `ERROR 504 ".*Too large resource version`, "etcd-too-old", report.RoleStore},
	})
}

// expectSymptoms holds the finished run of a matrix file, in RUN_OUT, to the words, causes and parts of its failures.
// The run's exit status goes by the violation codes of the file's known issues alone. Cells with no symptom must pass.
func expectSymptoms(t *testing.T, file string, twin func(name string) string, symptoms map[string]symptom) {
	g := gomega.NewWithT(t)
	t.Chdir("..")
	cells, err := matrix.Load("matrix/" + file + ".yaml")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	data, err := os.ReadFile(filepath.Join(os.Getenv("RUN_OUT"), "report.json"))
	g.Expect(err).NotTo(gomega.HaveOccurred(), `"make %s" runs this test`, file)
	var run report.Report
	g.Expect(json.Unmarshal(data, &run)).To(gomega.Succeed())
	g.Expect(run.Cells).NotTo(gomega.BeEmpty())

	for name := range symptoms {
		g.Expect(cells).To(gomega.ContainElements(gomega.HaveField("Name", name), gomega.HaveField("Name", twin(name))))
	}
	for _, ran := range run.Cells {
		t.Run(string(ran.ID), func(t *testing.T) {
			g, got := gomega.NewWithT(t), slices.DeleteFunc(ran.Results, func(r report.Result) bool { return r.Inapplicable })
			i := slices.IndexFunc(cells, func(cell matrix.Cell) bool { return cell.ID() == ran.ID })
			g.Expect(i).NotTo(gomega.Equal(-1), "the run is of another file")
			want, fails := symptoms[cells[i].Name]
			if !fails {
				g.Expect(got).To(gomega.HaveEach(gomega.HaveField("Outcome", report.Pass)))
				return
			}
			g.Expect(got).To(gomega.HaveEach(gomega.And(
				gomega.HaveField("Outcome", report.Fail), gomega.HaveField("Expected", true),
				gomega.HaveField("CauseID", want.cause), gomega.HaveField("Part", want.part),
			)))
			g.Expect(got[0].Message).To(gomega.MatchRegexp(want.message))
			g.Expect(got[0].Evidence).To(gomega.HaveField("Status", want.status))
			g.Expect(got[0].Remedy).NotTo(gomega.BeEmpty())
		})
	}
}

func incidentTwin(name string) string {
	if strings.HasPrefix(name, "aggregated-") {
		name = "aggregated"
	}
	return name + "-fixed"
}
