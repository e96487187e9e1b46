package clientcheck

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// A run of similar requests is shown by its first few, and a watch by its last few events.
	similarShown = 4
	eventsShown  = 2
)

// Timeline describes the requests, and folds a run of similar ones into a line.
func Timeline(requests Requests) (entries []wire.TimelineEntry) {
	seen := map[string]int{}
	summaries := map[string]int{}
	for _, r := range requests {
		outcome := fmt.Sprint(r.Restarts, r.Watch, r.WatchList, r.Status, r.ErrorCode, r.End, len(r.Events) > 0)
		switch seen[outcome]++; {
		case seen[outcome] <= similarShown || r.Open():
			entries = append(entries, r.entries()...)
			continue
		case seen[outcome] == similarShown+1:
			summaries[outcome] = len(entries)
			entries = append(entries, wire.TimelineEntry{At: r.Sent, Kind: report.MomentRequest})
		}
		entries[summaries[outcome]].Text = fmt.Sprintf("from here on, %d × %s: %s, the last %s later",
			seen[outcome]-similarShown, r.verb(), r.response(), seconds(r.Sent.Sub(entries[summaries[outcome]].At)))
	}
	return entries
}

func (r *Request) entries() []wire.TimelineEntry {
	asked := r.verb()
	if r.RV != 0 {
		asked += " from resourceVersion " + r.RV.String()
	} else if r.Watch && !r.WatchList {
		asked += " with no resourceVersion"
	}
	if r.brief() {
		return []wire.TimelineEntry{{At: r.Sent, Kind: r.momentKind(), Text: asked + ": " + r.response()}}
	}
	entries := []wire.TimelineEntry{{At: r.Sent, Kind: report.MomentRequest, Text: asked + ": 200"}}
	for _, e := range r.Events[max(0, len(r.Events)-eventsShown):] {
		kind := report.MomentEvent
		if e.Type == history.Bookmark {
			kind = report.MomentBookmark
		}
		entries = append(entries, wire.TimelineEntry{At: e.At, Kind: kind, Text: "it is sent " + e.String()})
	}
	if r.End != "" {
		entries = append(entries, wire.TimelineEntry{At: r.Ended, Kind: r.momentKind(), Text: "the watch " + r.ending()})
	}
	return entries
}

// brief holds for a request that fits in a line.
func (r *Request) brief() bool {
	return !r.Watch || r.Status != http.StatusOK || r.End != "" && len(r.Events) == 0 && r.Ended.Sub(r.Sent) < readWithin
}

func (r *Request) verb() string {
	switch {
	case r.Discovery:
		return r.Line
	case r.WatchList:
		return "streaming list"
	case r.Watch:
		return "watch"
	case strings.Contains(r.Line, "continue="):
		return "LIST of a later page"
	}
	return "LIST"
}

func (r *Request) response() string {
	if r.Watch && r.Status == http.StatusOK && r.End != "" {
		return "200, and " + r.ending()
	}
	return DescribeResponse(r.Status, r.Detail)
}

// DescribeResponse gives a status, which is zero if none came, with its detail.
func DescribeResponse(status int, detail string) string {
	if status == 0 {
		return cmp.Or(detail, "no answer")
	}
	return strings.TrimSpace(fmt.Sprint(status, " ", detail))
}

func (r *Request) ending() string {
	if r.ErrorCode != 0 {
		return fmt.Sprintf("ended in ERROR %d %s", r.ErrorCode, r.Detail)
	}
	return string(r.End)
}

func (r *Request) momentKind() report.MomentKind {
	if r.Status >= http.StatusBadRequest || r.ErrorCode != 0 || r.End == Cut || r.End == Silenced {
		return report.MomentError
	}
	return report.MomentRequest
}
