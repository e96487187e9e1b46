package diagnosis

import (
	"regexp"
	"slices"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

const (
	etcdStaleRead      report.CauseID = "etcd-stale-read"
	etcdFutureRevision report.CauseID = "etcd-future-revision"
	etcdSlowWatcher    report.CauseID = "etcd-slow-watcher"
	kineOldProgress    report.CauseID = "kine-old-progress"
	proxySharesWatches report.CauseID = "proxy-shares-watches"
	faultUnknown       report.CauseID = "unknown-under-faults"
)

// faultCauses are those of the failures that only faults bring out.
func faultCauses() []Cause {
	return []Cause{
		{
			ID:        etcdStaleRead,
			Component: report.RoleStore,
			Cause:     "this etcd can take an old heartbeat response for proof that it still leads, so a leader that was paused or cut off answers a linearizable read from before the election (etcd-io/etcd#20418)",
			Fix:       upgradeEtcd(nil),
		}, {
			ID:        etcdFutureRevision,
			Component: report.RoleStore,
			Cause:     "a member of this etcd that lags reports progress and events from before a watch's start, so after a failover a watch cache goes back and repeats events (etcd-io/etcd#20221)",
			Fix:       upgradeEtcd(nil),
		}, {
			ID:        etcdSlowWatcher,
			Component: report.RoleStore,
			Cause:     "this etcd drops its notice of a compaction if the watch's stream is full, and goes on as if no event were missing (etcd-io/etcd#17529)",
			Fix:       upgradeEtcd(nil),
		}, {
			ID:        kineOldProgress,
			Component: report.RoleStore,
			Cause:     "kine reads the revision for a progress request before it sends the answer, and events can pass it meanwhile, so the watch's position goes back",
			Fix:       "no kine release up to 0.17.8 is known to fix this; try a later one, or use etcd",
		}, {
			ID:        proxySharesWatches,
			Component: report.RoleStoreProxy,
			Cause:     "etcd grpc-proxy serves many watches from one of its own, and tells each of that one's progress, even from before the watch's start",
			Fix:       "point the API server's --etcd-servers straight at the etcd members",
		}, {
			ID:         faultUnknown,
			Cause:      "a guarantee broke while servers or their network failed, and no known bug of these versions explains it",
			Fix:        "rerun it to see how often it reproduces, and report it upstream with the timeline and the servers' logs",
			Violations: []report.Violation{violation.NotLinearizable},
		},
	}
}

func causeUnderFaults(f Failure, facts Facts) report.CauseID {
	wentBack := []report.Violation{violation.DuplicateEvent, violation.ReplayedEvent, violation.OutOfOrder, violation.BookmarkAhead, violation.WrongList}
	switch {
	case !f.UnderFaults && !f.InEtcd:
		return ""
	case f.Violation == violation.NotLinearizable && etcdbugs.StaleRead().Affects(facts.EtcdVersion()):
		return etcdStaleRead
	case slices.Contains(wentBack, f.Violation) && etcdbugs.FutureRevision().Affects(facts.EtcdVersion()):
		return etcdFutureRevision
	case f.InEtcd && (f.Violation == violation.SilentExpiry || f.UnderFaults && f.Violation == violation.LostEvent) && etcdbugs.SlowWatcher().Affects(facts.EtcdVersion()):
		return etcdSlowWatcher
	case f.InEtcd && f.Violation == violation.OutOfOrder && oldProgress.MatchString(f.Message) && facts.Store() == etcdcheck.Kine:
		return kineOldProgress
	case !f.UnderFaults && f.Violation == violation.OutOfOrder && facts.Store() == etcdcheck.Proxy:
		return proxySharesWatches
	case !f.UnderFaults:
		return ""
	}
	return faultUnknown
}

var oldProgress = regexp.MustCompile(`(BOOKMARK at|progress to revision) \d+ came after`)
