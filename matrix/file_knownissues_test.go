package matrix

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

func loadKnownIssues(t *testing.T, text string) ([]KnownIssue, error) {
	return LoadKnownIssues(write(t, filepath.Join(t.TempDir(), "known.yaml"), text, 0o600))
}

func TestKnownIssuesOfLiveClustersAreAListOrUnderAKey(t *testing.T) {
	const issues = `
- scenario: [sweep/resource, sweep/cache]
  violation: No-End-Marker
  context: Prod
  resource: Widgets.example.com
  when: {kubernetes: 1.30, etcd: "<3.6", gates: {WatchList: on}}
`
	first := KnownIssue{
		Scenario: "sweep/resource", Violation: "no-end-marker", Context: "Prod", Resource: "widgets.example.com",
		When: Condition{Kubernetes: "1.30", Etcd: "<3.6", Gates: map[string]bool{"WatchList": true}},
	}
	second := first
	second.Scenario = "sweep/cache"
	g := gomega.NewWithT(t)
	for _, text := range []string{issues, "version: 1\nknownIssues:" + issues, "\ufeff" + strings.ReplaceAll(issues, "\n", "\r\n")} {
		g.Expect(loadKnownIssues(t, text)).To(gomega.Equal([]KnownIssue{first, second}), text)
	}
	g.Expect(loadKnownIssues(t, "[]")).To(gomega.BeEmpty())
}

func TestAMistakeInKnownIssuesIsToldWithFileLineAndCause(t *testing.T) {
	const issue = "- scenario: a/b\n  violation: c\n"
	for _, m := range []mistake{
		{"", 1, `the file is empty`},
		{"newKey: 1\nversion: 2\n", 2, `of version 1, not "2"`},
		{"scenario: a/b\n", 1, `unknown key "scenario"`},
		{issue + "  contxt: prod\n", 3, `did you mean "context"`},
		{issue + "  when: {etcdProxy: true}\n", 3, `unknown key "etcdProxy"`},
		{issue + "- scenario: a/b\n", 3, `there is no "violation"`},
	} {
		gomega.NewWithT(t).Expect(loadKnownIssues(t, m.text)).Error().To(gomega.MatchError(gomega.MatchRegexp(`/known\.yaml:%d: .*%s`, m.line, m.cause)))
	}
}
