package forecast_test

import (
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver/apiservertest"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/diagnosis"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/forecast"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/locate"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suites/sweep"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
)

func TestAForecastIsSafeOnlyOnEvidence(t *testing.T) {
	probed := []report.Result{{Scenario: sweep.ProgressID, Outcome: report.Pass}}
	const cachedReads = "apiserver_watch_cache_consistent_read_total{resource=\"pods\"} 1\n"
	for name, c := range map[string]struct {
		results  []report.Result
		progress diagnosis.Progress
		metrics  string
		want     report.Outlook
	}{
		"progress was not probed":       {nil, "", cachedReads, report.Unknown},
		"progress is answered":          {probed, diagnosis.Answered, "", report.Safe},
		"reads were only prompt":        {probed, diagnosis.Prompt, "", report.Unknown},
		"and the metrics show the rest": {probed, diagnosis.Prompt, cachedReads, report.Safe},
	} {
		g := NewWithT(t)
		env, err := suite.Open(t.Context(), target.Target{
			Config: apiservertest.Start(t, apiservertest.Server{Version: "1.32.0", Metrics: c.metrics}),
			Live:   &target.Live{UpgradeTo: semver.MustParse("1.33")},
		}, locate.Facts)
		g.Expect(err).NotTo(HaveOccurred())
		env.Known.RecordProgress(env.Client, c.progress)
		g.Expect(forecast.Make(t.Context(), env, nil, c.results).Verdict).To(Equal(c.want), name)
	}
}
