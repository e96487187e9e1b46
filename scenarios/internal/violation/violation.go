// Package violation names the ways in which a promise can break. The codes are part of the report format.
package violation

import "github.com/watchmatrix/watchmatrix/matrix/report"

// What a watch or a LIST delivered.
const (
	OutOfOrder        report.Violation = "out-of-order"
	DuplicateEvent    report.Violation = "duplicate-event"
	LostEvent         report.Violation = "lost-event"
	ReplayedEvent     report.Violation = "replayed-event"
	UnexpectedEvent   report.Violation = "unexpected-event"
	BookmarkAhead     report.Violation = "bookmark-ahead"
	FilterLeak        report.Violation = "filter-leak"
	WrongInitialState report.Violation = "wrong-initial-state"
	WrongList         report.Violation = "wrong-list"
	StaleList         report.Violation = "stale-list"
	NotLinearizable   report.Violation = "not-linearizable"
	CacheDiverged     report.Violation = "cache-diverged"
)

// How the server answered.
const (
	RequestRefused  report.Violation = "request-refused"
	InStreamError   report.Violation = "in-stream-error"
	TooLarge        report.Violation = "too-large-resource-version"
	MalformedStream report.Violation = "malformed-stream"
	KeepsClosing    report.Violation = "keeps-closing"
	IdleCut         report.Violation = "idle-cut"
	RelistStorm     report.Violation = "relist-storm"
)

// What never came.
const (
	Stalled            report.Violation = "stalled"
	CacheFrozen        report.Violation = "cache-frozen"
	HeldBack           report.Violation = "held-back"
	SlowList           report.Violation = "slow-list"
	NoEndMarker        report.Violation = "no-end-marker"
	SilentExpiry       report.Violation = "silent-expiry"
	TimeoutIgnored     report.Violation = "timeout-ignored"
	NoBookmarks        report.Violation = "no-bookmarks"
	BookmarksStalled   report.Violation = "bookmarks-stalled"
	InformerHang       report.Violation = "informer-hang"
	InformerStale      report.Violation = "informer-stale"
	ProgressUnanswered report.Violation = "progress-unanswered"
	NoProgressNotify   report.Violation = "no-progress-notify"
)

// What became of etcd's members and data.
const (
	MemberUnresolved   report.Violation = "member-unresolved"
	MemberUnreachable  report.Violation = "member-unreachable"
	MemberCertificate  report.Violation = "member-certificate"
	MixedVersions      report.Violation = "mixed-versions"
	MembersChanged     report.Violation = "members-changed"
	LostWrite          report.Violation = "lost-write"
	RevisionWentBack   report.Violation = "revision-went-back"
	UnsupportedUpgrade report.Violation = "unsupported-upgrade"
)

// What a program under test did.
const (
	ClientExited    report.Violation = "client-exited"
	HotLoop         report.Violation = "hot-loop"
	StoppedWatching report.Violation = "stopped-watching"
	WrongBelief     report.Violation = "wrong-belief"
	StaleResume     report.Violation = "stale-resume"
	CutsWatch       report.Violation = "cuts-watch"
	DoubledWatch    report.Violation = "doubled-watch"
	Diverged        report.Violation = "diverged"
	NeverSettles    report.Violation = "never-settles"
)

// AssertionFailed is how a scenario of a user's own fails.
const AssertionFailed report.Violation = "assertion-failed"

// All lists every code.
func All() []report.Violation {
	return []report.Violation{
		OutOfOrder, DuplicateEvent, LostEvent, ReplayedEvent, UnexpectedEvent, BookmarkAhead, FilterLeak,
		WrongInitialState, WrongList, StaleList, NotLinearizable, CacheDiverged,
		RequestRefused, InStreamError, TooLarge, MalformedStream, KeepsClosing, IdleCut, RelistStorm,
		Stalled, CacheFrozen, HeldBack, SlowList, NoEndMarker, SilentExpiry, TimeoutIgnored, NoBookmarks, BookmarksStalled,
		InformerHang, InformerStale, ProgressUnanswered, NoProgressNotify,
		MemberUnresolved, MemberUnreachable, MemberCertificate, MixedVersions, MembersChanged, LostWrite, RevisionWentBack, UnsupportedUpgrade,
		ClientExited, HotLoop, StoppedWatching, WrongBelief, StaleResume, CutsWatch, DoubledWatch, Diverged, NeverSettles,
		AssertionFailed,
	}
}

// LoadCanCause tells whether a healthy server could show the violation on a starved machine.
func LoadCanCause(code report.Violation) bool {
	switch code {
	case RequestRefused, TooLarge, KeepsClosing, RelistStorm, Stalled, CacheFrozen, HeldBack, SlowList, NoEndMarker, SilentExpiry,
		TimeoutIgnored, NoBookmarks, BookmarksStalled, InformerHang, InformerStale, ProgressUnanswered, NoProgressNotify:
		return true
	}
	return false
}
