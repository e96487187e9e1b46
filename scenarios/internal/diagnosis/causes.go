package diagnosis

import (
	"slices"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Cause is why a promise broke, and what fixes it.
type Cause struct {
	ID    report.CauseID
	Cause string
	Fix   string
	// Violations get this cause when the evidence points to no more specific one.
	Violations []report.Violation
	// Component is the one at fault, if the cause alone settles that.
	Component report.Role
}

// The causes that take more than the violation to establish.
const (
	etcdTooOld         report.CauseID = "etcd-too-old"
	etcdDeniesVersion  report.CauseID = "etcd-denies-version"
	cacheBehind        report.CauseID = "cache-behind"
	cacheFrozen        report.CauseID = "cache-frozen"
	progressDisabled   report.CauseID = "progress-disabled"
	needsRestart       report.CauseID = "apiserver-needs-restart"
	progressDropped    report.CauseID = "progress-dropped"
	noProgressInterval report.CauseID = "no-progress-interval"
	etcdLosesDelete    report.CauseID = "etcd-loses-delete"
	forwardsWatchList  report.CauseID = "aggregated-forwards"
	aggregatedNoMarker report.CauseID = "aggregated-no-marker"
	noEndMarker        report.CauseID = "no-end-marker"
	secondStore        report.CauseID = "second-store"
	consistentReadsOff report.CauseID = "consistent-reads-off"
	webhookDown        report.CauseID = "conversion-webhook-down"
	restoreWithoutBump report.CauseID = "restore-without-bump"
	uncachedExpiry     report.CauseID = "uncached-silent-expiry"
)

const (
	// orGateOff comes second, as Kubernetes 1.38 and its libraries lock the gate on.
	orGateOff = "; or, if the aggregated API server is built on k8s.io/apiserver before 0.38, start it with --feature-gates=WatchList=false, so that clients fall back"
	// compareDirectly is the next step where the evidence shows the fault but not whose it is.
	compareDirectly = "compare with a direct connection to the API server, as check does with --direct KUBECONFIG; if it passes there, fix the proxy in between, and if not, the server of this type or its store"
)

// Causes lists every cause.
func Causes() []Cause {
	type codes = []report.Violation
	progressFixed, goodEtcd := etcdbugs.NoProgress().LastFix().String(), etcdbugs.Advice(nil)
	return slices.Concat([]Cause{
		{
			ID:        etcdTooOld,
			Component: report.RoleStore,
			Cause:     "etcd is older than " + progressFixed + ", so the API server will not ask it for progress, which streaming lists and reads of quiet types need",
			Fix:       upgradeEtcd(nil),
		}, {
			ID:        etcdDeniesVersion,
			Component: report.RoleStore,
			Cause:     "etcd has authentication on and tells its version only to root, so the API server takes it for too old and will not ask it for progress, which streaming lists and reads of quiet types need",
			Fix:       deniedVersionFix(nil),
		}, {
			ID:    progressDisabled,
			Cause: "the API server does not ask its store for progress, which streaming lists and reads of quiet types need: when it started, a store was older than etcd " + progressFixed + ", claimed to be, or hid its version",
			Fix: "on etcd, upgrade every member to " + goodEtcd + "; " +
				"on kine, drop --emulated-etcd-version. Then restart the API server. With --etcd-endpoints, check tells which it is",
		}, {
			ID:        secondStore,
			Component: report.RoleStore,
			Cause:     "this etcd answers progress requests, but some types are kept in a second store, and one store that is older than etcd " + progressFixed + " or hides its version turns the requests off for all",
			Fix:       "upgrade every member of the etcd that the API server's --etcd-servers-overrides names to " + goodEtcd + ", then restart the API server",
		}, {
			ID:        consistentReadsOff,
			Component: report.RoleAPIServer,
			Cause:     "the API server's feature gate ConsistentListFromCache is off, so it asks no store for progress when a read finds a cache behind",
			Fix:       "turn the gate on, as it is by default from Kubernetes 1.31",
		}, {
			ID:        webhookDown,
			Component: report.RoleAPIServer,
			Cause:     "the type has objects stored at another version, and its CRD's conversion webhook does not answer, so the API server cannot fill its cache and turns away every watch",
			Fix:       "bring back the webhook that the CRD's spec.conversion names; if the versions do not differ in their fields, set its strategy to None instead",
		}, {
			ID:        needsRestart,
			Component: report.RoleAPIServer,
			Cause:     "etcd answers progress requests, but the API server has them turned off: it decides that once, and saw an older etcd or was denied its version",
			Fix:       "restart the API server; if etcd has authentication on, first let the server's user read etcd's status",
		}, {
			ID:         progressDropped,
			Cause:      "progress requests go unanswered although the store's version is new enough: something in front of it, such as etcd grpc-proxy, or a replacement for etcd drops them",
			Fix:        "point the API server's --etcd-servers straight at the etcd members",
			Violations: codes{violation.ProgressUnanswered},
		}, {
			ID:         noProgressInterval,
			Cause:      "etcd sends periodic progress rarely or never (its default is every 10 minutes), so a quiet type's bookmarks stay behind and its clients relist",
			Fix:        intervalFix(nil),
			Violations: codes{violation.BookmarksStalled, violation.NoProgressNotify},
		}, {
			ID:        etcdLosesDelete,
			Component: report.RoleStore,
			Cause:     "etcd before " + etcdbugs.LostDelete().LastFix().String() + " can forget a delete that is at the compaction revision, and does not tell the watch",
			Fix:       upgradeEtcd(nil),
		}, {
			ID:    forwardsWatchList,
			Cause: "a server in between turns a plain watch into a streaming list and forwards that to a host that has WatchList off",
			Fix:   "turn WatchList on in the host, as it is from Kubernetes 1.34" + orGateOff,
		}, {
			ID:        aggregatedNoMarker,
			Component: report.RoleAggregated,
			Cause:     "the aggregated API server accepts streaming lists but never marks the end of the initial events, so informers wait for ever",
			Fix:       "have its watches honour sendInitialEvents and send the initial-events-end bookmark, as by passing the options to a host that has WatchList on" + orGateOff,
		}, {
			ID:         cacheBehind,
			Cause:      "the watch cache of a quiet type does not catch up with the store in time; the evidence does not show why",
			Fix:        "check that every etcd member runs " + goodEtcd + " and that no proxy is in front of it; check --etcd-endpoints tests both",
			Violations: codes{violation.TooLarge, violation.SlowList},
		}, {
			ID:         cacheFrozen,
			Cause:      "the watch cache of one type has stopped following the store and gave no error, so all its watches stay stale; the evidence does not show which side stopped",
			Fix:        "restart the API server to rebuild it, and read its log and the store's from the time when it stopped; if the store is kine, " + upgradeKine,
			Violations: codes{violation.CacheFrozen},
		}, {
			ID:         noEndMarker,
			Cause:      "the server, or a proxy in front of it, accepts a streaming list and does not complete it, so informers wait for ever",
			Fix:        "let the bookmark annotated k8s.io/initial-events-end through, or refuse sendInitialEvents with 422; until then, run clients with KUBE_FEATURE_WatchListClient=false, if their client-go still allows that",
			Violations: codes{violation.NoEndMarker, violation.InformerHang},
		}, {
			ID:         "buffering",
			Cause:      "the response is held back while other requests are answered, as by a proxy that buffers or compresses it",
			Fix:        "have every proxy flush headers and events at once (in nginx, proxy_buffering off); if there is none, look at the server of this type",
			Violations: codes{violation.HeldBack},
		}, {
			ID:         "no-bookmarks",
			Cause:      "no bookmark comes even after a write: the watch cache is off, or a proxy drops bookmarks or the options that ask for them",
			Fix:        "turn the API server's watch cache on, and have every proxy pass on allowWatchBookmarks, timeoutSeconds and BOOKMARK events",
			Violations: codes{violation.NoBookmarks},
		}, {
			ID:         "options-ignored",
			Cause:      "a selector, a resourceVersion or a timeout in the request had no effect, so a proxy or the server drops it",
			Fix:        compareDirectly,
			Violations: codes{violation.FilterLeak, violation.ReplayedEvent, violation.TimeoutIgnored},
		}, {
			ID:         "silent-expiry",
			Cause:      "a watch from a resourceVersion that is too old gets neither what it missed nor a 410, so its client stays stale and never relists",
			Fix:        compareDirectly,
			Violations: codes{violation.SilentExpiry},
		}, {
			ID:        uncachedExpiry,
			Component: report.RoleAPIServer,
			Cause:     "this type has no watch cache, and a watch from a compacted resourceVersion ends with no 410 (kubernetes#137089), so a client that resumes there loops and never relists",
			Fix:       "have this type's clients relist when a watch closes at once with no event, as client-go does; other types are not affected",
		}, {
			ID:         "cache-diverged",
			Component:  report.RoleAPIServer,
			Cause:      "a watch cache has missed a write that the store holds, as after a restore of etcd with no revision bump or a lost event, and never gets it",
			Fix:        "restart every API server, so that its caches are read anew, and then the controllers",
			Violations: codes{violation.CacheDiverged},
		}, {
			ID:    "events-altered",
			Cause: "the events are not the writes that were acknowledged, so a client's cache ends up wrong; the evidence does not show where they change",
			Fix:   compareDirectly,
			Violations: codes{
				violation.OutOfOrder, violation.DuplicateEvent, violation.LostEvent, violation.UnexpectedEvent,
				violation.BookmarkAhead, violation.WrongInitialState,
			},
		}, {
			ID:         "events-stop",
			Cause:      "an open watch stops delivering and gives no error, so its client stays stale; the evidence does not show where the events stop",
			Fix:        compareDirectly,
			Violations: codes{violation.Stalled, violation.InformerStale},
		}, {
			ID:         "list-altered",
			Cause:      "a LIST is not the state at the resourceVersion that it claims or was asked for, as when a cache or a lagging replica answers",
			Fix:        compareDirectly,
			Violations: codes{violation.WrongList, violation.StaleList},
		}, {
			ID:         "watch-broken",
			Cause:      "a valid LIST or watch is refused, cut off or unreadable; the server's log for this request should say why",
			Fix:        compareDirectly,
			Violations: codes{violation.RequestRefused, violation.InStreamError, violation.MalformedStream, violation.KeepsClosing, violation.RelistStorm},
		}, {
			ID:         "member-name-gone",
			Component:  report.RoleStore,
			Cause:      "an etcd member advertises a name that does not resolve from here, so a tool that follows the member list times out while etcd is healthy",
			Fix:        "make the name resolve again, or restart the member with --advertise-client-urls at one that does; if it resolves only inside the cluster, run the check there",
			Violations: codes{violation.MemberUnresolved},
		}, {
			ID:         "member-not-there",
			Component:  report.RoleStore,
			Cause:      "an etcd member does not answer, from here, at the address that it advertises: it is down, or the address is not its own",
			Fix:        "start the member or correct its --advertise-client-urls before any other member is stopped; if it is reached only inside the cluster, run the check there",
			Violations: codes{violation.MemberUnreachable},
		}, {
			ID:         "member-name-uncovered",
			Component:  report.RoleStore,
			Cause:      "an etcd member's certificate does not cover the name that it advertises, so a client that follows the member list refuses it",
			Fix:        "have the member advertise a name that its certificate covers, or issue one that covers the name",
			Violations: codes{violation.MemberCertificate},
		}, {
			ID:         "member-left-behind",
			Component:  report.RoleStore,
			Cause:      "etcd's members run different versions, and the API server goes by the oldest",
			Fix:        "bring every member to one release, " + goodEtcd + ", then restart the API server",
			Violations: codes{violation.MixedVersions},
		}, {
			ID:         "upgrade-unsafe",
			Component:  report.RoleStore,
			Cause:      "the upgrade changed etcd's data or its members; the evidence shows after which step, but not why",
			Fix:        "do not make this upgrade on a live cluster; read the members' logs from that step, and etcd's upgrade notes for the two versions",
			Violations: codes{violation.LostWrite, violation.MembersChanged},
		}, {
			ID:         "upgrade-skips-release",
			Component:  report.RoleStore,
			Cause:      "the upgrade leaves out a release that etcd requires in between; a new cluster may come through it where one with a history does not",
			Fix:        "first upgrade every etcd member to " + goodEtcd + ", then go on by one minor version at a time",
			Violations: codes{violation.UnsupportedUpgrade},
		}, {
			ID:         restoreWithoutBump,
			Component:  report.RoleStore,
			Cause:      "the restore put etcd's revision back, so the API server and its clients wait at resourceVersions that lie in the future, and keep what was undone",
			Fix:        "restore with etcdutl snapshot restore --bump-revision=1000000000 --mark-compacted; after a restore without them, restart every API server, and then every controller and kubelet",
			Violations: codes{violation.RevisionWentBack},
		},
		{
			ID:         "custom-assertion",
			Cause:      "an assertion of a custom scenario does not hold",
			Fix:        "compare the message with that scenario's promise",
			Violations: codes{violation.AssertionFailed},
		},
	}, kineCauses(), aggregatedCauses(), frontCauses(), clientCauses(), faultCauses())
}
