//go:build external

package clients_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// A run's exit status depends only on violation codes, and allows a scenario that does not apply. This test asserts that
// the finished run in RUN_OUT shows each defect's symptom, in the message or the timeline, and a pass for each correct program.
func TestReleasesFailAsReportedAndSoundOnesPass(t *testing.T) {
	const endsAtOnce = `every watch ends at once, with nothing: it tried \d+ times`
	symptoms := map[string]string{
		"expired/js 1.0.0-rc6":        `(?s)it tried \d+ times.*410`,
		"long-watch/js 2.0.0":         `it hung up a healthy watch after (29|3\d)\.\d s`,
		"split-event/python 25.3.0":   `UnicodeDecodeError`,
		"missed-delete/kr8s 0.20.14":  `its cache still has \S+, which was deleted`,
		"missed-delete/python 35.0.0": `its cache still has \S+, which was deleted`,
		"empty-watches/kr8s 0.20.14":  endsAtOnce,
		"empty-watches/python 35.0.0": endsAtOnce,
	}
	cells, run := finishedRun(t, "releases.yaml")
	for _, cell := range cells {
		name := cell.Name + "/" + cell.Client.Name
		symptom, broken := symptoms[name]
		delete(symptoms, name)
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			results := resultsOf(t, run, cell)
			g.Expect(results).To(HaveLen(1))
			result, want := results[0], report.Pass
			if broken {
				want = report.Fail
				g.Expect(told(result)).To(MatchRegexp(symptom))
			}
			g.Expect(result).To(And(HaveField("Outcome", want), HaveField("Expected", true), HaveField("Belief", report.BeliefFromEvents)))
			g.Expect(result.Repeats).To(And(HaveLen(1), HaveKey(want)), "every repeat must end alike")
		})
	}
	NewWithT(t).Expect(symptoms).To(BeEmpty(), "these are no cells of the file")
}

func finishedRun(t *testing.T, file string) (cells []matrix.Cell, run report.Report) {
	g := NewWithT(t)
	t.Chdir("../../..")
	cells, err := matrix.Load("e2e/examples/clients/" + file)
	g.Expect(err).NotTo(HaveOccurred())
	data, err := os.ReadFile(filepath.Join(os.Getenv("RUN_OUT"), "report.json"))
	g.Expect(err).NotTo(HaveOccurred(), `"make clients" and "make client-releases" run these tests`)
	g.Expect(json.Unmarshal(data, &run)).To(Succeed())
	return cells, run
}

func resultsOf(t *testing.T, run report.Report, cell matrix.Cell) []report.Result {
	var ran report.Cell
	NewWithT(t).Expect(run.Cells).To(ContainElement(HaveField("ID", BeEquivalentTo(cell.ID())), &ran))
	return ran.Results
}

func told(result report.Result) string {
	lines := []string{result.Message}
	if result.Evidence != nil {
		for _, moment := range result.Evidence.Timeline {
			lines = append(lines, moment.Text)
		}
	}
	return strings.Join(lines, "\n")
}
