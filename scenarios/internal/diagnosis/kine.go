package diagnosis

import (
	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// The causes that take the place of etcd's where the store is kine.
const (
	kineClaimsOldEtcd report.CauseID = "kine-claims-old-etcd"
	kineNotRestarted  report.CauseID = "kine-apiserver-needs-restart"
	kineDropsProgress report.CauseID = "kine-drops-progress"
	kineNoInterval    report.CauseID = "kine-no-progress-interval"
	kineCacheBehind   report.CauseID = "kine-cache-behind"
	kineFreezesCache  report.CauseID = "kine-freezes-cache"
)

const upgradeKine = "upgrade kine, or the k3s or k0s that holds it, to a release with kine 0.17.8 or later"

// onKine gives kine's counterpart of a cause, or else nothing.
func onKine(id report.CauseID) report.CauseID {
	return map[report.CauseID]report.CauseID{
		etcdTooOld: kineClaimsOldEtcd, needsRestart: kineNotRestarted, progressDropped: kineDropsProgress,
		noProgressInterval: kineNoInterval, cacheBehind: kineCacheBehind, cacheFrozen: kineFreezesCache,
	}[id]
}

func kineCauses() []Cause {
	progressFixed := etcdbugs.NoProgress().LastFix().String()
	return []Cause{
		{
			ID:        kineClaimsOldEtcd,
			Component: report.RoleStore,
			Cause:     "kine claims to be an etcd older than " + progressFixed + ", so the API server will not ask it for progress, which streaming lists and reads of quiet types need",
			Fix:       "start kine without --emulated-etcd-version, or with " + progressFixed + " or later, then restart the API server",
		}, {
			ID:        kineNotRestarted,
			Component: report.RoleAPIServer,
			Cause:     "kine answers progress requests, but the API server has them turned off: it decides that once, and kine then claimed to be an older etcd",
			Fix:       "restart the API server",
		}, {
			ID:        kineDropsProgress,
			Component: report.RoleStore,
			Cause:     "kine claims to be an etcd that answers progress requests, and does not answer them",
			Fix:       upgradeKine,
		}, {
			ID:        kineNoInterval,
			Component: report.RoleStore,
			Cause:     "kine sends periodic progress rarely or never, so a quiet type's bookmarks stay behind and its clients relist",
			Fix:       "start kine with --watch-progress-notify-interval=5s, which is its default",
		}, {
			ID:        kineFreezesCache,
			Component: report.RoleStore,
			Cause:     "kine has stopped sending a type's events to the API server and gave no error, as 0.14.6 does under large writes, so all watches of that type stay stale",
			Fix:       upgradeKine + "; until then, a restart of the API server rebuilds the cache",
		}, {
			ID:    kineCacheBehind,
			Cause: "the watch cache does not catch up with kine in time; the evidence does not show why",
			Fix:   `look for "Slow SQL" in kine's log, and if its database keeps up, ` + upgradeKine,
		},
	}
}
