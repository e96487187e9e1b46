package matrix

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

func version(t testing.TB, text string) Version {
	t.Helper()
	var v Version
	gomega.NewWithT(t).Expect(v.UnmarshalText([]byte(text))).To(gomega.Succeed())
	return v
}

func TestSpellingsOfAVersionAreEqual(t *testing.T) {
	g := gomega.NewWithT(t)
	for normal, spellings := range map[string][]string{
		"1.33":        {"v1.33", "V1.33", "1.33.x", "1.33.X", "1.33.*", " 1.33\t"},
		"1.30":        {"1.30", "v1.30.x"},
		"1.33.0":      {"v1.33.0"},
		"1.33.4":      {"v1.33.4+k3s1"},
		"1.37.0-rc.1": {"V1.37.0-RC.1", "1.37.0-rc.1+abc"},
	} {
		for _, spelling := range spellings {
			g.Expect(version(t, spelling)).To(gomega.Equal(version(t, normal)), spelling)
			g.Expect(version(t, spelling).String()).To(gomega.Equal(normal))
		}
	}
}

func TestWhatIsNoVersionIsNamed(t *testing.T) {
	g := gomega.NewWithT(t)
	for _, text := range []string{
		"", "banana", "latest", "1", "1.", "1.x", "1,33", "1.033", "1.33.", "1.33.1.2", "1.33-rc.1", "-1.33", "0.0", "0.0.x",
		"1.33.0-../..", "1.33.0-a/b", "1.99999999999999999999",
	} {
		g.Expect(ParseVersion(text)).Error().To(gomega.MatchError(gomega.HavePrefix("%q is not a version", text)))
	}
	g.Expect(ParseVersion("1.33.0-" + strings.Repeat("a", maxVersionLength))).Error().To(gomega.HaveOccurred())
}

func TestAMinorAcceptsItsPatchesAndAReleaseOnlyItself(t *testing.T) {
	g := gomega.NewWithT(t)
	for _, c := range []struct {
		request, observed string
		want              bool
	}{
		{"1.33", "1.33.13", true},
		{"1.33", "1.33.0-rc.1", true},
		{"1.33", "1.34.0", false},
		{"1.3", "1.30.0", false},
		{"3.5", "1.5.0", false},
		{"3.5.12", "3.5.12", true},
		{"3.5.12", "3.5.21", false},
		{"3.5.0", "3.5", false},
		{"0.26", "", false},
	} {
		g.Expect(version(t, c.request).Accepts(version(t, c.observed))).To(gomega.Equal(c.want), "%+v", c)
	}
}

func TestVersionsCompareAsNumbers(t *testing.T) {
	rising := []string{"3.5.9", "3.5.12", "3.6.0-rc.2", "3.6.0-rc.10", "3.6", "3.6.1", "3.10"}
	for i, a := range rising {
		for j, b := range rising {
			gomega.NewWithT(t).Expect(version(t, a).Compare(version(t, b))).To(gomega.Equal(cmp.Compare(i, j)), "%s and %s", a, b)
		}
	}
}

func TestListsOfVersionsAsPeopleTypeThem(t *testing.T) {
	g := gomega.NewWithT(t)
	for _, list := range []string{"1.33,1.34", "1.33, V1.34", " 1.33 1.34 ", "1.33,,1.34,", "1.33\n1.34\n", "1.33,v1.33.x,1.34"} {
		g.Expect(ParseKubernetes(list)).To(gomega.Equal([]Version{version(t, "1.33"), version(t, "1.34")}), list)
	}
}

func TestAnAxisRefusesWhatItsServerNeverWas(t *testing.T) {
	g := gomega.NewWithT(t)
	for _, c := range []struct {
		parse      func(string) ([]Version, error)
		list, want string
	}{
		{ParseKubernetes, "1.33,banana", `"banana" is not a version of Kubernetes.*1\.33\.x`},
		{ParseKubernetes, "3.5.12", `"3.5.12" is not a version of Kubernetes`},
		{ParseKubernetes, "1.3", `"1.3" is not a version of Kubernetes.*from 1\.20 on`},
		{ParseKubernetes, " , ", `names no version of Kubernetes`},
		{ParseKubernetes, strings.Repeat("1.33,", maxListItems+1), `201 versions .* limit of 200`},
		{ParseEtcd, "3.5.12-3.5.21", `"3.5.12-3.5.21" looks like a range`},
		{ParseEtcd, "v3.5.12-v3.6", `looks like a range`},
		{ParseEtcd, "3.5.12-21", `looks like a range`},
		{ParseKubernetes, "1.33.0-1.35.x", `looks like a range`},
		{ParseEtcd, "1.33", `"1.33" is not a version of etcd.*3\.5\.12`},
		{ParseKCP, "1.31", `"1.31" is not a version of kcp.*0\.26`},
	} {
		g.Expect(c.parse(c.list)).Error().To(gomega.MatchError(gomega.MatchRegexp(c.want)))
	}
}

func TestProgressIntervals(t *testing.T) {
	g := gomega.NewWithT(t)
	for text, normal := range map[string]string{"5s": "5s", "5 S": "5s", "100ms": "100ms", "90s": "1m30s", "OFF": "off", "false": "off"} {
		interval, err := ParseProgressInterval(text)
		g.Expect(fmt.Sprint(interval), err).To(gomega.Equal(normal))
	}
	for _, text := range []string{"", "5", "0", "0s", "-1ns", "99ms", "on", "soon"} {
		g.Expect(ParseProgressInterval(text)).Error().To(gomega.MatchError(gomega.HavePrefix("%q is not a progress interval", text)))
	}
	g.Expect(ProgressInterval(0).String()).To(gomega.Equal("5s"))
}

func FuzzParseVersion(f *testing.F) {
	for _, seed := range []string{"1.33", "V1.33.X", "3.5.12", "1.37.0-rc.1+k3s1", "0.0", "0.0.0", "banana"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseVersion(text)
		if err != nil {
			return
		}
		g := gomega.NewWithT(t)
		again, err := ParseVersion(parsed.String())
		g.Expect(again, err).To(gomega.Equal(parsed))
		g.Expect(parsed.Accepts(again)).To(gomega.BeTrue())
		g.Expect(parsed.Compare(again)).To(gomega.BeZero())
		g.Expect(string(Cell{Kubernetes: parsed, Etcd: parsed}.ID())).To(gomega.MatchRegexp(safeID))
	})
}
