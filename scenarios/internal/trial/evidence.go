package trial

import (
	"fmt"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// A timeline keeps this many entries on either side of the one that matters.
const entriesBefore, entriesAfter = 30, 15

// Exchange is a request with what happened around it. It becomes the evidence of a failure.
type Exchange struct {
	Request string
	// Status is zero if no headers came.
	Status   int
	Sent     time.Time
	Timeline []wire.TimelineEntry
	Events   []history.Event
	Writes   []history.Write
}

// evidence shows the entries around focus, or the last ones if that is zero.
func (x Exchange) evidence(focus time.Time) *report.Evidence {
	entries := x.entries()
	centre := slices.IndexFunc(entries, func(m wire.TimelineEntry) bool { return !focus.IsZero() && m.At.After(focus) })
	if centre < 0 {
		centre = len(entries)
	}
	shown := entries[max(0, centre-entriesBefore):min(len(entries), centre+entriesAfter)]
	evidence := &report.Evidence{Request: x.Request, Status: x.Status, Omitted: len(entries) - len(shown)}
	for _, m := range shown {
		at := float64(m.At.Sub(x.Sent).Microseconds()/100) / 10
		evidence.Timeline = append(evidence.Timeline, report.Moment{AtMS: at, Kind: m.Kind, Text: m.Text})
	}
	return evidence
}

func (x Exchange) entries() []wire.TimelineEntry {
	entries := append([]wire.TimelineEntry{{At: x.Sent, Kind: report.MomentRequest, Text: "request sent"}}, x.Timeline...)
	for _, e := range x.Events {
		kind := report.MomentEvent
		if e.Type == history.Bookmark {
			kind = report.MomentBookmark
		}
		entries = append(entries, wire.TimelineEntry{At: e.At, Kind: kind, Text: e.String()})
	}
	for _, w := range x.Writes {
		entries = append(entries, wire.TimelineEntry{At: w.Sent, Kind: report.MomentWrite, Text: describeWrite(w)})
	}
	slices.SortStableFunc(entries, func(a, b wire.TimelineEntry) int { return a.At.Compare(b.At) })
	return entries
}

func describeWrite(w history.Write) string {
	verb := map[history.EventType]string{history.Added: "create", history.Modified: "update", history.Deleted: "delete"}[w.Type]
	switch {
	case !w.Acked:
		return fmt.Sprintf("%s %s, not acknowledged", verb, w.Key)
	case w.RV == 0:
		return fmt.Sprintf("%s %s", verb, w.Key)
	}
	return fmt.Sprintf("%s %s, stored at %s", verb, w.Key, w.RV)
}
