package trial

import (
	"fmt"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// A timeline keeps this many moments on either side of the one that matters.
const momentsBefore, momentsAfter = 30, 15

// Exchange is a request with what happened around it. It becomes the evidence of a failure.
type Exchange struct {
	Request string
	// Status is zero if no headers came.
	Status int
	Sent   time.Time
	Notes  []wire.Note
	Events []history.Event
	Writes []history.Write
}

// evidence shows the moments around focus, or the last ones if that is zero.
func (x Exchange) evidence(focus time.Time) *report.Evidence {
	moments := x.moments()
	centre := slices.IndexFunc(moments, func(m wire.Note) bool { return !focus.IsZero() && m.At.After(focus) })
	if centre < 0 {
		centre = len(moments)
	}
	shown := moments[max(0, centre-momentsBefore):min(len(moments), centre+momentsAfter)]
	evidence := &report.Evidence{Request: x.Request, Status: x.Status, Omitted: len(moments) - len(shown)}
	for _, m := range shown {
		at := float64(m.At.Sub(x.Sent).Microseconds()/100) / 10
		evidence.Timeline = append(evidence.Timeline, report.Moment{AtMS: at, Kind: m.Kind, Text: m.Text})
	}
	return evidence
}

func (x Exchange) moments() []wire.Note {
	moments := append([]wire.Note{{At: x.Sent, Kind: report.MomentRequest, Text: "request sent"}}, x.Notes...)
	for _, e := range x.Events {
		kind := report.MomentEvent
		if e.Type == history.Bookmark {
			kind = report.MomentBookmark
		}
		moments = append(moments, wire.Note{At: e.At, Kind: kind, Text: e.String()})
	}
	for _, w := range x.Writes {
		moments = append(moments, wire.Note{At: w.Sent, Kind: report.MomentWrite, Text: describeWrite(w)})
	}
	slices.SortStableFunc(moments, func(a, b wire.Note) int { return a.At.Compare(b.At) })
	return moments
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
