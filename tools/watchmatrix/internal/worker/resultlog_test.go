package worker

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestTheLogSaysHowFarACellHasCome(t *testing.T) {
	var text strings.Builder
	log := resultLog{to: &text, due: []scenarios.Scenario{{ID: "s/slow"}, {ID: "s/quick"}}}
	log.add(report.Result{Scenario: "s/quick", Outcome: report.Pass, DurationMS: 5})
	log.add(report.Result{Scenario: "s/slow", Outcome: report.Fail, DurationMS: 900})
	NewWithT(t).Expect(text.String()).To(Equal("pass  s/quick in 5 ms; waiting for s/slow\nfail  s/slow in 900 ms\n"))
}
