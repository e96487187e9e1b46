package diagnosis

import (
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestUpgradeStepsAreInASafeOrder(t *testing.T) {
	version := func(text string) *semver.Version {
		v, _ := semver.NewVersion(text)
		return v
	}
	for _, c := range []struct{ etcd, etcdTo, to, want string }{
		{"3.5.12", "3.6", "1.34", "3.5 1.33 1.34 3.6"},
		{"3.5.12", "", "1.33.4", "3.5 1.33.4"},
		{"3.5.37", "3.7.5", "1.33", "1.33 3.6 3.7.5"},
		{"3.5.33", "3.5.37", "1.32", "3.5.37"},
		{"3.4.30", "3.6", "1.32.9", "3.5 1.32.9 3.6"},
		{"3.6.18", "3.6", "1.33", "1.33"},
		{"3.6.18", "3.5", "1.33", "1.33"},
		{"", "3.6", "1.33", "3.5 1.33 3.6"},
		{"", "", "1.33", "1.33"},
		{"3.5.12", "3.6", "1.31", ""},
	} {
		steps := UpgradeSteps(ForecastInput{From: version("1.32.3"), To: version(c.to), Etcd: version(c.etcd), EtcdTo: version(c.etcdTo)}, nil)
		g := NewWithT(t)
		g.Expect(strings.Join(xslices.Map(steps, func(s report.UpgradeStep) string { return s.To }), " ")).To(Equal(c.want), "%+v", c)
		g.Expect(steps).NotTo(ContainElement(HaveField("Reason", "")))
	}
}

func TestAFixOfAnotherComponentComesFirst(t *testing.T) {
	in := ForecastInput{From: semver.MustParse("1.33.1"), To: semver.MustParse("1.34")}
	NewWithT(t).Expect(UpgradeSteps(in, []report.Prospect{{Part: report.RoleFront, Verdict: report.Breaks, Remedy: "stop buffering"}})).
		To(HaveExactElements(HaveField("Action", "stop buffering"), HaveField("To", "1.34")))
}
