package runner

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
)

func TestWhatACheckSelects(t *testing.T) {
	pods, next := []string{"pods"}, matrix.Default()[0].Kubernetes
	for name, test := range map[string]struct {
		options check.Options
		want    []report.ScenarioID
		partial []string
	}{
		"by default":        {want: []report.ScenarioID{"sweep/replicas", "sweep/progress", "sweep/cache", "sweep/resource", "consistent-watch/idle"}},
		"a resource":        {options: check.Options{Resources: pods}, want: []report.ScenarioID{"sweep/cache", "sweep/resource"}},
		"and an idle watch": {options: check.Options{Resources: pods, Idle: time.Minute}, want: []report.ScenarioID{"sweep/cache", "sweep/resource", "consistent-watch/idle"}},
		"and a forecast":    {options: check.Options{Resources: pods, UpgradeTo: next}, want: []report.ScenarioID{"sweep/progress", "sweep/cache", "sweep/resource"}},
		"and a focus": {
			options: check.Options{Resources: pods, Focus: []string{"sweep/replicas"}},
			want:    []report.ScenarioID{"sweep/replicas"}, partial: []string{"focus sweep/replicas leaves out 2 of the 2 default scenarios"},
		},
		"a skip": {
			options: check.Options{Skip: []string{"sweep"}},
			want:    []report.ScenarioID{"consistent-watch/idle"}, partial: []string{"skip sweep leaves out 4 of the 5 default scenarios"},
		},
	} {
		g := NewWithT(t)
		chosen, err := selectLive(test.options)
		g.Expect(err).NotTo(HaveOccurred(), name)
		g.Expect(idsOf(chosen.selected)).To(ConsistOf(test.want), name)
		g.Expect(leftOutScenarios(chosen)).To(Equal(test.partial), name)
	}
}

func TestACheckRefusesASelectionThatItCannotRun(t *testing.T) {
	for want, options := range map[string]check.Options{
		"--focus watchlist needs --write":    {Focus: []string{"watchlist"}},
		"needs --etcd-endpoints":             {Focus: []string{"storage/members"}, Write: true},
		"matches no scenario":                {Focus: []string{"load/burst"}, Write: true},
		"every scenario is skipped":          {Skip: []string{"sweep", "*/idle"}},
		"which --focus or --skip leaves out": {Skip: []string{"*/idle"}, Idle: time.Minute},
	} {
		NewWithT(t).Expect(selectLive(options)).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestTheRerunLineOfACheckAsksForNoMoreThanItsScenario(t *testing.T) {
	options := check.Options{Kubeconfig: "my config", Write: true, Resources: []string{"pods", "secrets"}}
	for id, want := range map[report.ScenarioID]string{
		"sweep/resource":        "--resource pods",
		"consistent-watch/idle": "--focus consistent-watch/idle --idle 1m5s",
		"watchlist/stream":      "--focus watchlist/stream --write --resource pods,secrets",
	} {
		list, _ := scenarios.SelectFor([]report.Setting{scenarios.LiveSetting}, nil, []string{string(id)})
		NewWithT(t).Expect(redact.New(nil).Command(rerunLive(options, "prod", list[0], "pods", "out/aside"))).To(
			Equal("watchmatrix check --kubeconfig 'my config' --context prod " + want + " --out out/aside"))
	}
}
