package diagnosis

import (
	"errors"
	"slices"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestAForecastIsSafeOnlyOnEvidence(t *testing.T) {
	const api = "v1.example.test"
	aggregated := func(result report.Result) func(*ForecastInput) {
		return func(s *ForecastInput) {
			result.APIService = api
			s.Results, s.Aggregated = append(s.Results, result), func() ([]string, error) { return []string{api}, nil }
		}
	}
	fails := func(cause report.CauseID) func(*ForecastInput) {
		return func(s *ForecastInput) {
			failure := report.Result{Outcome: report.Fail}
			Explain(&failure, byID(cause))
			s.Results = append(s.Results, failure)
		}
	}
	for name, c := range map[string]struct {
		change    func(*ForecastInput)
		component report.Role
		verdict   report.Outlook
	}{
		"old etcd":                   {fails(etcdTooOld), report.RoleStore, report.Breaks},
		"a server to be restarted":   {fails(needsRestart), report.RoleStore, report.Unknown},
		"no probe":                   {func(s *ForecastInput) { s.Results = s.Results[1:] }, report.RoleStore, report.Unknown},
		"a probe that was skipped":   {func(s *ForecastInput) { s.Results[0].Outcome = report.Skip }, report.RoleStore, report.Unknown},
		"reads that are only prompt": {func(s *ForecastInput) { s.Progress = Prompt }, report.RoleStore, report.Unknown},
		"a front that buffers":       {fails(frontBuffers), report.RoleFront, report.Breaks},
		"a front that alters":        {fails(frontAlters), report.RoleFront, report.Unknown},
		"no bookmark":                {func(s *ForecastInput) { s.Bookmarks = func() Bookmarks { return Bookmarks{} } }, report.RoleFront, report.Unknown},
		"a dropped bookmark": {func(s *ForecastInput) {
			s.Bookmarks = func() Bookmarks { return Bookmarks{Arrived: 50, Dropped: []string{"pods"}} }
		}, report.RoleFront, report.Breaks},
		"one type with no bookmark, beside one that streams": {func(s *ForecastInput) {
			s.Results[1].WatchList, s.Bookmarks = report.Streamed, func() Bookmarks { return Bookmarks{Arrived: 50, Missing: []string{"pods"}} }
		}, report.RoleFront, report.Unknown},
		"a type that is forbidden": {
			func(s *ForecastInput) {
				s.Bookmarks = func() Bookmarks { return Bookmarks{Arrived: 4, Forbidden: []string{"pods"}} }
			}, report.RoleFront, report.Unknown,
		},
		"a front that hangs a CRD's streaming list": {
			func(s *ForecastInput) { fails(frontDropsBookmarks)(s); s.Results[2].APIService = api }, report.RoleFront, report.Breaks,
		},
		"an aggregated API in a k8s.io group that fails": {func(s *ForecastInput) {
			fails(etcdTooOld)(s)
			s.Results[2].APIService, s.Aggregated = "v1.storage.example.k8s.io", func() ([]string, error) { return []string{"v1.storage.example.k8s.io"}, nil }
		}, report.RoleAggregated, report.Unknown},
		"an API that hangs":        {aggregated(report.Result{Outcome: report.Fail, CauseID: aggregatedNoMarker}), report.RoleAggregated, report.Breaks},
		"an API that is forbidden": {aggregated(report.Result{Outcome: report.Skip}), report.RoleAggregated, report.Unknown},
		"an API that may forward":  {aggregated(report.Result{Outcome: report.Pass, WatchList: report.Refused}), report.RoleAggregated, report.Unknown},
		"hidden APIServices": {
			func(s *ForecastInput) { s.Aggregated = func() ([]string, error) { return nil, errors.New("403") } }, report.RoleAggregated, report.Unknown,
		},
		"a provider's version": {func(s *ForecastInput) { fails(frontBuffers)(s); s.To = semver.MustParse("1.34.1-gke.1200") }, report.RoleFront, report.Breaks},
		"1.32 on the way": {
			func(s *ForecastInput) {
				fails(frontBuffers)(s)
				s.From, s.To = semver.MustParse("1.31"), semver.MustParse("1.33")
			}, report.RoleFront, report.Breaks,
		},
		"a provider's future": {func(s *ForecastInput) { s.To = semver.MustParse("1.39.0-gke.1") }, report.RoleAPIServer, report.Unknown},
		"a downgrade":         {func(s *ForecastInput) { s.To = semver.MustParse("1.32") }, report.RoleAPIServer, report.Unknown},
		"an unknown future":   {func(s *ForecastInput) { s.To = semver.MustParse("1.39") }, report.RoleAPIServer, report.Unknown},
	} {
		input := ForecastInput{
			From: semver.MustParse("1.33.4-eks-1"), To: semver.MustParse("1.38.2"), Progress: Answered, ProgressProbe: "sweep/progress",
			Results: []report.Result{
				{Scenario: "sweep/progress", Outcome: report.Pass}, {Outcome: report.Pass, APIService: "v1.apps", WatchList: report.Refused},
			},
			ReadsFromCache: func() bool { return false },
			Bookmarks:      func() Bookmarks { return Bookmarks{Arrived: 50} },
			Aggregated:     func() ([]string, error) { return nil, nil },
		}
		g := NewWithT(t)
		g.Expect(Forecast(input)).To(And(HaveLen(3), HaveEach(HaveField("Verdict", report.Safe))))
		c.change(&input)
		unsafe := slices.DeleteFunc(Forecast(input), func(p report.Prospect) bool { return p.Verdict == report.Safe })
		g.Expect(unsafe).To(HaveExactElements(And(HaveField("Part", c.component), HaveField("Verdict", c.verdict))), name)
	}
}
