// Package diagnosis finds the cause of a failure from evidence, and knows the fix.
package diagnosis

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// Facts are what the servers say beyond the failure itself. Each is asked for only when it can settle the cause.
type Facts struct {
	// Store is what answers at the API server's endpoints.
	Store func() etcdcheck.Kind
	// EtcdVersion is that of the oldest member, or nil with no access to etcd.
	EtcdVersion func() *semver.Version
	// EtcdDeniesVersion tells whether a member refuses its status to the API server's user.
	EtcdDeniesVersion func() bool
	// EtcdIgnoresProgressRequests tells whether requests that are sent as the API server sends them go unanswered.
	EtcdIgnoresProgressRequests func() bool
	// ProgressDisabled tells whether the API server says so when it is asked to stream a built-in type.
	ProgressDisabled func() bool
	// Progress is how the caches of quiet types were seen to follow the store.
	Progress func() Progress
	// ConsistentReadsOff tells whether the API server is known to have that gate off.
	ConsistentReadsOff func() bool
	// HasSecondStore tells whether some types count other revisions than the rest.
	HasSecondStore func() bool
	// Restored tells whether the store is known to have gone back under the running API servers.
	Restored func() bool
}

// Failure is what is diagnosed.
type Failure struct {
	report.Result
	// Aggregated is set if an aggregated API server serves the type.
	Aggregated bool
	// OfAPIService is set if that server is part of the cell, and SharesStore if it was given the cell's store.
	OfAPIService, SharesStore bool
	// InEtcd is set if the request went straight to etcd.
	InEtcd bool
	// UnderFaults is set if servers or the network between them were made to fail.
	UnderFaults bool
	// Uncached tells whether the type has no watch cache. It may be nil.
	Uncached func() bool
}

// SaysProgressDisabled recognises the API server's own words.
func SaysProgressDisabled(message string) bool {
	return strings.Contains(message, "RequestWatchProgress")
}

// Diagnose gives the most specific cause that the evidence bears out.
func Diagnose(failure Failure, facts Facts) Cause {
	all := Causes()
	id := specificCause(failure, facts)
	i := slices.IndexFunc(all, func(c Cause) bool {
		return c.ID == id || id == "" && slices.Contains(c.Violations, failure.Violation)
	})
	if i < 0 {
		return Cause{Cause: "no cause is on record for the violation " + string(failure.Violation), Fix: compareDirectly}
	}
	cause := all[i]
	if own := onKine(cause.ID); own != "" && facts.Store() == etcdcheck.Kine {
		cause = byID(own)
	}
	switch cause.ID {
	case noProgressInterval:
		cause.Fix = intervalFix(facts.EtcdVersion())
	case etcdTooOld, etcdLosesDelete, etcdStaleRead, etcdFutureRevision, etcdSlowWatcher:
		cause.Fix = upgradeEtcd(facts.EtcdVersion())
	case etcdDeniesVersion:
		cause.Fix = deniedVersionFix(facts.EtcdVersion())
	}
	if cause.ID == progressDisabled && !failure.Aggregated && facts.HasSecondStore() {
		cause.Cause += "; this cluster keeps some types in a second store, which counts too"
	}
	cause.Component = componentAtFault(cause, failure, facts)
	return cause
}

func specificCause(f Failure, facts Facts) report.CauseID {
	if f.OfAPIService {
		return apiServiceCause(f, facts)
	}
	if restoreCanCause(f) && facts.Restored() {
		return restoreWithoutBump
	}
	if cause := causeUnderFaults(f, facts); cause != "" {
		return cause
	}
	switch f.Violation {
	case violation.SilentExpiry:
		if !f.Aggregated && f.Uncached != nil && f.Uncached() {
			return uncachedExpiry
		}
	case violation.InStreamError, violation.RequestRefused:
		if SaysProgressDisabled(f.Message) {
			return progressCause(f, facts)
		}
		if strings.Contains(f.Message, "conversion webhook") {
			return webhookDown
		}
		if isForwardedStream(f.Result) {
			return forwardsWatchList
		}
	case violation.TooLarge, violation.SlowList, violation.ProgressUnanswered:
		return progressCause(f, facts)
	case violation.NoEndMarker, violation.InformerHang:
		if f.Aggregated {
			return aggregatedNoMarker
		}
		if version := facts.EtcdVersion(); version != nil && !etcdbugs.NoProgress().Affects(version) && facts.EtcdIgnoresProgressRequests() {
			return progressDropped
		}
	case violation.LostEvent:
		if f.InEtcd && etcdbugs.LostDelete().Affects(facts.EtcdVersion()) {
			return etcdLosesDelete
		}
	}
	return ""
}

// restoreCanCause tells whether a cache that is out of step with its store could show the failure.
func restoreCanCause(f Failure) bool {
	return !f.Aggregated && !f.InEtcd && (strings.Contains(f.Message, "too old resource version") || slices.Contains([]report.Violation{
		violation.TooLarge, violation.SlowList, violation.Stalled, violation.CacheFrozen, violation.WrongList, violation.StaleList,
		violation.WrongInitialState, violation.LostEvent, violation.UnexpectedEvent, violation.ReplayedEvent, violation.OutOfOrder,
		violation.BookmarkAhead, violation.BookmarksStalled, violation.InformerStale,
	}, f.Violation))
}

func progressCause(f Failure, facts Facts) report.CauseID {
	said := SaysProgressDisabled(f.Message)
	// An aggregated server may have an etcd of its own, about which the cluster's says nothing.
	if f.Aggregated && !facts.ProgressDisabled() {
		if said {
			return progressDisabled
		}
		return ""
	}
	version := facts.EtcdVersion()
	switch {
	case etcdbugs.NoProgress().Affects(version):
		return etcdTooOld
	case f.Violation == violation.ProgressUnanswered, version != nil && facts.EtcdIgnoresProgressRequests():
		return progressDropped
	case said || facts.ProgressDisabled():
	case facts.Progress() == Unanswered:
		return progressDropped
	case facts.Progress() == Answered && f.Violation == violation.TooLarge:
		return cacheFrozen // the caches of other types follow the store
	case facts.Progress() != Unasked:
		return ""
	case facts.ConsistentReadsOff():
		return consistentReadsOff
	}
	switch {
	case facts.EtcdDeniesVersion():
		return etcdDeniesVersion
	case version != nil && facts.HasSecondStore():
		return secondStore
	case version != nil:
		return needsRestart
	}
	return progressDisabled
}

// isForwardedStream holds for an error about an option that the request did not have.
func isForwardedStream(f report.Result) bool {
	const option = "sendInitialEvents"
	return strings.Contains(f.Message, option) && (f.Evidence == nil || !strings.Contains(f.Evidence.Request, option))
}

func satisfies(version *semver.Version, fixes string) bool {
	fixed, err := semver.NewConstraint(fixes)
	return err == nil && version != nil && fixed.Check(version)
}

func upgradeEtcd(from *semver.Version) string {
	return "upgrade every etcd member to " + etcdbugs.Advice(from) + ", then restart the API server"
}

func deniedVersionFix(from *semver.Version) string {
	return upgradeEtcd(from) + "; until then, grant the API server's user the role root"
}

// intervalFix spells the flag for that etcd: 3.5 knows only the experimental name, and 3.7 only the plain one.
func intervalFix(version *semver.Version) string {
	const plain, experimental = "--watch-progress-notify-interval=5s", "--experimental-watch-progress-notify-interval=5s"
	switch {
	case version == nil:
		return "start every etcd member with " + plain + " (before 3.6: " + experimental + ")"
	case satisfies(version, ">=3.6.0-0"):
		return "start every etcd member with " + plain
	}
	return "start every etcd member with " + experimental
}
