package render_test

import (
	"testing"

	"github.com/joshdk/go-junit"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

func TestJUnitOpensInAnotherParserWithTheRightCounts(t *testing.T) {
	g := NewWithT(t)
	suites, err := junit.Ingest([]byte(renderAll(t, troubled(), render.Options{}).junit))
	g.Expect(err).NotTo(HaveOccurred())

	type counts struct{ passed, failed, errors, skipped int }
	counted := map[string]counts{}
	for _, suite := range suites {
		counted[suite.Name] = counts{suite.Totals.Passed, suite.Totals.Failed, suite.Totals.Error, suite.Totals.Skipped}
	}
	g.Expect(counted).To(Equal(map[string]counts{
		"k8s-1.30_etcd-3.6": {passed: 1, skipped: 1},
		"k8s-1.31_etcd-3.6": {failed: 2},            // a known failure is a failure
		"k8s-1.32_etcd-3.6": {passed: 1, failed: 1}, // so is a known issue that passed
		"k8s-1.33_etcd-3.6": {passed: 1, errors: 1},
		"k8s-1.34_etcd-3.6": {skipped: 1, errors: 1}, // it shows nothing
		"k8s-1.35_etcd-3.6": {errors: 2},             // it never started
		"k8s-1.36_etcd-3.6": {errors: 1},             // it is missing
	}))
	g.Expect(suites[1].Tests[1].Error).To(And(HaveField("Type", "in-stream-error"), HaveField("Body", ContainSubstring(upgrade))))
	g.Expect(suites[1].Tests).To(HaveEach(HaveField("Classname", "k8s-1_31_etcd-3_6")), "Jenkins splits it at a dot")
	g.Expect(suites[5].Tests[0].Error).To(HaveField("Body", ContainSubstring("unknown flag --nope")))
}

func TestJUnitOfARealRun(t *testing.T) {
	g := NewWithT(t)
	g.Expect(junit.Ingest([]byte(renderAll(t, realRun(t), render.Options{}).junit))).To(HaveExactElements(
		And(HaveField("Totals.Tests", 21), HaveField("Totals.Failed", 8)),
		HaveField("Totals.Passed", 21),
		HaveField("Totals.Passed", 21),
	))
}

// Some readers trust the attributes and never count the cases.
func TestJUnitStatesItsCounts(t *testing.T) {
	NewWithT(t).Expect(renderAll(t, troubled(), render.Options{}).junit).To(And(
		MatchRegexp(`<testsuites [^>]*tests="13" failures="3" errors="5" skipped="2"`),
		ContainSubstring(`<testsuite name="k8s-1.34_etcd-3.6" tests="2" failures="0" errors="1" skipped="1" time="30"`),
	))
}
