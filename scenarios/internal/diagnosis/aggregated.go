package diagnosis

import (
	"slices"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// The causes of a failure that is known to be an aggregated API server's.
const (
	aggregatedReplays         report.CauseID = "aggregated-replays"
	aggregatedIgnoresSelector report.CauseID = "aggregated-ignores-selector"
	aggregatedOmitsDeleted    report.CauseID = "aggregated-omits-deleted"
	aggregatedReusesVersions  report.CauseID = "aggregated-reuses-versions"
	aggregatedNeverExpires    report.CauseID = "aggregated-never-expires"
	aggregatedOther           report.CauseID = "aggregated-other"
)

func aggregatedCauses() []Cause {
	of := func(id report.CauseID, cause, fix string) Cause {
		return Cause{ID: id, Component: report.RoleAggregated, Cause: "the aggregated API server " + cause, Fix: fix}
	}
	return []Cause{
		of(aggregatedReplays,
			"sends events from before a watch's resourceVersion, so clients see old states again and objects that were deleted come back",
			"have a watch from a resourceVersion send only later changes, and one with none or with 0 begin with an ADDED for each object that exists"),
		of(aggregatedIgnoresSelector,
			"sends objects that the request's namespace, labelSelector or fieldSelector leaves out, so controllers act on what is not theirs",
			"filter LISTs and events by all three, and send ADDED when an object begins to match and DELETED when it ceases to"),
		of(aggregatedOmitsDeleted,
			"leaves out DELETED events, so informers keep objects that are gone",
			"send DELETED, with the object's last state and a new resourceVersion, when an object is deleted or ceases to match the watch's selectors"),
		of(aggregatedReusesVersions,
			"gives out resourceVersions again after a restart, so a client that resumes from an old one misses changes and is never told",
			"keep the counter with the data, or begin it from the clock; answer a watch from before the start with 410"),
		of(aggregatedNeverExpires,
			"accepts a watch from a resourceVersion whose history it no longer has, so the client stays stale and never lists again",
			"end such a watch with an ERROR event whose Status has the code 410 and the reason Expired"),
		of(aggregatedOther,
			"breaks this promise on its own type, as the message says",
			"compare the timeline with the server's log, which is apiservice.log among the cell's logs"),
	}
}

// authorsMistake is the cause that a failure has if its type's server is at fault, or empty.
func authorsMistake(f report.Result) report.CauseID {
	switch f.Violation {
	case violation.ReplayedEvent, violation.DuplicateEvent:
		return aggregatedReplays
	case violation.FilterLeak:
		return aggregatedIgnoresSelector
	case violation.RevisionWentBack:
		return aggregatedReusesVersions
	case violation.SilentExpiry:
		return aggregatedNeverExpires
	case violation.NoEndMarker, violation.InformerHang:
		return aggregatedNoMarker
	case violation.LostEvent, violation.InformerStale:
		if strings.Contains(f.Message, history.OnlyDeletedMissing) {
			return aggregatedOmitsDeleted
		}
	}
	return ""
}

// apiServiceCause is for the cell's own server, before which the API server only passes bytes on.
func apiServiceCause(f Failure, facts Facts) report.CauseID {
	said := SaysProgressDisabled(f.Message)
	if (said || f.Violation == violation.TooLarge) && f.SharesStore {
		// What is known of the cell's store holds for this server too. What is known of the host's own state does not.
		if cause := progressCause(Failure{Result: f.Result}, facts); slices.Contains([]report.CauseID{etcdTooOld, progressDropped, etcdDeniesVersion}, cause) {
			return cause
		}
	}
	switch mistake := authorsMistake(f.Result); {
	case mistake != "":
		return mistake
	case said:
		return progressDisabled
	case isForwardedStream(f.Result):
		return forwardsWatchList
	}
	return aggregatedOther
}
