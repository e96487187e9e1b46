package report_test

import (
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
		g.Expect(asJSON(g, r)).To(MatchJSON(stored), "nothing in it may be lost")
		g.Expect(statuses(r)).To(HaveExactElements(report.Fail, report.Pass, report.Pass))
		g.Expect(r.Verdict(false).ExitStatus).To(Equal(0))
		g.Expect(r.Verdict(true).ExitStatus).To(Equal(1))
	}
}
