package matrix

import (
	"slices"
	"testing"

	"github.com/onsi/gomega"
)

func TestBuiltInIssuesFollowWhatWasObserved(t *testing.T) {
	var (
		staleReads = []string{"storage/stale-read", "robustness/paused-leader"}
		faults     = slices.Concat(staleReads, []string{"storage/future-revision"})
		failover   = []string{"robustness/failover"}
		compaction = slices.Concat(faults, failover, []string{"storage/delete-at-compaction"})
		store      = slices.Concat(faults, []string{"storage/delete-at-compaction", "storage/request-progress", "storage/slow-watcher"})
		lists      = []string{"consistent-watch/not-older-than"}
		watches    = []string{"consistent-watch/most-recent", "wildcard/most-recent"}
		streams    = []string{"consistent-watch/with-bookmarks", "watchlist/stream", "watchlist/encodings"}
	)
	for _, c := range []struct {
		etcd      string
		watchList bool
		settings  string
		want      []string
	}{
		{"3.5.12", true, "", slices.Concat(store, lists, watches, streams)},
		{"3.5.12", false, "", slices.Concat(store, lists)},
		{"3.5.12", true, "progressNotify: off", slices.Concat(store, lists, watches, streams)},
		{"3.5.12", true, "progressNotify: 1s", slices.Concat(store, streams)},
		{"3.5.12", true, "etcdArgs: --experimental-watch-progress-notify-interval=1s", slices.Concat(store, streams)},
		{"3.5.12", true, "apiserverArgs: --watch-cache=false", store},
		{"3.5.12", true, "apiserverArgs: [--watch-cache=true, --watch_cache=0]", store},
		{"3.5.12", false, "apiserverArgs: [--watch-cache=false, --watch-cache]", slices.Concat(store, lists)},
		{"3.5.13", true, "", compaction},
		{"3.5.16", true, "", slices.Concat(faults, failover)},
		{"3.4.34", true, "", slices.Concat(faults, failover)},
		{"3.5.22", true, "", staleReads},
		{"3.5.28", true, "", nil},
		{"3.6.1", true, "", slices.Concat(faults, failover)},
		{"3.6.8", true, "", staleReads},
		{"3.6.18", true, "progressNotify: off", nil},
		{"", true, "", nil},
	} {
		observed := Observed{Kubernetes: version(t, "1.35.12"), Etcd: version(t, c.etcd), Gates: map[string]bool{"WatchList": c.watchList}}
		var expected []string
		for _, issue := range cellsOf(t, oneCell+c.settings)[0].Expectations(observed) {
			expected = append(expected, issue.Scenario)
		}
		gomega.NewWithT(t).Expect(expected).To(gomega.ConsistOf(c.want), "%+v", c)
	}
}

func TestEveryBuiltInIssueHasACauseAndALink(t *testing.T) {
	gomega.NewWithT(t).Expect(builtInIssues()).To(gomega.HaveEach(gomega.And(
		gomega.HaveField("Cause", gomega.Not(gomega.BeEmpty())), gomega.HaveField("Link", gomega.HavePrefix("https://")))))
}

func TestAllOfAConditionMustHold(t *testing.T) {
	observed := Observed{Kubernetes: version(t, "1.33.4-eks-1"), Etcd: version(t, "3.6.18"), Gates: map[string]bool{"WatchList": true}}
	for when, holds := range map[string]bool{
		`{}`:                                 true,
		`{kubernetes: 1.33}`:                 true,
		`{kubernetes: V1.33.X}`:              true,
		`{kubernetes: 1.33.5}`:               false,
		`{kubernetes: 1.3}`:                  false,
		`{kubernetes: [1.32, 1.33]}`:         true,
		`{kubernetes: "1.32, 1.33"}`:         true,
		`{kubernetes: ">=1.32, <1.34"}`:      true,
		`{kubernetes: ">=1.32, <1.33"}`:      false,
		`{kubernetes: "1.32 - 1.34"}`:        true,
		`{kubernetes: ["<1.33", ">1.33"]}`:   false,
		`{kubernetes: 1.33, etcd: "<3.6"}`:   false,
		`{kcp: "<1"}`:                        false,
		`{gates: {WatchList: on}}`:           true,
		`{gates: {WatchList: off}}`:          false,
		`{gates: {Unreported: true}}`:        false,
		`{gates: {Unreported: false}}`:       false,
		`{watchCache: true, etcdProxy: off}`: true,
		`{watchCache: false}`:                false,
		`{etcdProxy: true}`:                  false,
		`{progressNotifyAtLeast: 5s}`:        true,
		`{progressNotifyAtLeast: 6s}`:        false,
		`{progressNotifyAtLeast: off}`:       false,
	} {
		cell := cellsOf(t, oneCell+"knownIssues: {scenario: a/b, violation: stalled, when: "+when+"}")[0]
		gomega.NewWithT(t).Expect(len(cell.Expectations(observed)) == 1).To(gomega.Equal(holds), when)
	}
}

func TestACellsOwnIssuesComeFirstAndCoverTheirPatterns(t *testing.T) {
	g := gomega.NewWithT(t)
	cell := cellsOf(t, oneCell+"knownIssues: {scenario: [watchlist/*, Storage/Members], violation: Stalled}")[0]
	issues := cell.Expectations(Observed{Etcd: version(t, "3.5.12")})

	g.Expect(issues[:2]).To(gomega.Equal([]KnownIssue{
		{Scenario: "watchlist/*", Violation: "stalled"}, {Scenario: "storage/members", Violation: "stalled"},
	}))
	g.Expect(issues[0].Covers("watchlist/stream")).To(gomega.BeTrue())
	g.Expect(issues[0].Covers("wildcard/informer")).To(gomega.BeFalse())
	g.Expect(issues[1].Covers("storage/members-2")).To(gomega.BeFalse())
}

func TestKnownIssuesOfOneStoreDoNotExcuseTheOther(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := parse("kubernetes: 1.35\netcd: 3.6.18\nkine: [0.14.6, 0.17.6]\nknownIssues: {scenario: a/b, violation: c, when: {kine: '<0.17'}}")
	g.Expect(cells, err).To(gomega.HaveLen(3))
	for i, applies := range []int{0, 1, 0} {
		seen := Observed{Etcd: cells[i].Etcd, Kine: cells[i].Kine, Gates: map[string]bool{"WatchList": true}}
		g.Expect(cells[i].Expectations(seen)).To(gomega.HaveLen(applies))
	}
}
