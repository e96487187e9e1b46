package etcdbugs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
)

func TestAdviceStaysInTheMinorAndPassesEveryBug(t *testing.T) {
	g := NewWithT(t)
	for from, want := range map[string]string{
		"3.4.30":       "the latest patch of 3.5 (at least 3.5.32)",
		"3.5.12":       "the latest patch of 3.5 (at least 3.5.32)",
		"3.6.8-vendor": "the latest patch of 3.6 (at least 3.6.12)",
		"3.7.0":        "the latest patch of 3.7",
	} {
		g.Expect(Advice(semver.MustParse(from))).To(Equal(want), from)
	}
	g.Expect(Advice(nil)).To(Equal("the latest patch of its minor version (at least 3.5.32 or 3.6.12)"))
}

func TestABugEndsAtItsFix(t *testing.T) {
	for version, count := range map[string]int{
		"3.4.34": 2, "3.5.12": 5, "3.5.13-k3s1": 3, "3.5.21": 2, "3.5.27": 1, "3.5.28": 1, "3.5.32": 0,
		"3.6.0-rc.1": 3, "3.6.8": 2, "3.6.12": 0, "3.7.0": 0,
	} {
		NewWithT(t).Expect(In(semver.MustParse(version))).To(HaveLen(count), version)
	}
}

func TestUpgradesFollowEtcdsOwnPath(t *testing.T) {
	g := NewWithT(t)
	check := func(from, to string) error { return CheckUpgrade(semver.MustParse(from), semver.MustParse(to)) }
	g.Expect(check("3.5.25", "3.6.18")).To(MatchError(ContainSubstring("only from 3.5.26")))
	g.Expect(check("3.6.10", "3.7.5")).To(MatchError(ContainSubstring("only from 3.6.11")))
	g.Expect(check("3.5.37", "3.7.5")).To(MatchError(ContainSubstring("skips a minor")))
	for from, to := range map[string]string{"3.4.37": "3.5.37", "3.5.12": "3.5.37", "3.5.26-k3s1": "3.6.18", "3.6.11": "3.7.5"} {
		g.Expect(check(from, to)).To(Succeed())
	}
}

func TestTheDocsShowTheTable(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/etcd.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, bug := range all() {
		var ranges []string
		for _, r := range bug.Affected {
			ranges = append(ranges, strings.TrimPrefix(fmt.Sprintf("%s to before %s", r.First, r.Fixed), "3.0.0 to "))
		}
		g.Expect(string(page)).To(ContainSubstring("| %s | %s |", bug.Symptom, strings.Join(ranges, "; ")))
	}
	for _, p := range prerequisites() {
		g.Expect(string(page)).To(ContainSubstring("| %s | %s |", p.patch, p.risk))
	}
	g.Expect(string(page)).To(ContainSubstring(Advice(nil)))
}

func TestTheDocsAdviseNoReleaseWithABug(t *testing.T) {
	g := NewWithT(t)
	pages, err := filepath.Glob("../../docs/*.md")
	g.Expect(pages, err).NotTo(BeEmpty())
	advice := regexp.MustCompile(`(?i)(?:upgrade[^.|]* to|at least) (3\.\d+\.\d+)`)
	for _, page := range pages {
		text, err := os.ReadFile(page)
		g.Expect(err).NotTo(HaveOccurred())
		for _, match := range advice.FindAllStringSubmatch(string(text), -1) {
			if bugs := In(semver.MustParse(match[1])); len(bugs) > 0 {
				t.Errorf("%s says %q, where %s", page, match[0], bugs[0])
			}
		}
	}
}
