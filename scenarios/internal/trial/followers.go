package trial

import (
	"cmp"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Recovery covers a server and then a client, each of which backs off while it cannot list.
const Recovery = 45 * time.Second

// Followers are a watch and an informer that stay open while servers come and go.
type Followers struct {
	Objects  *Objects
	View     View
	Watch    *RelistingWatch
	Informer *Informer
}

// Follow writes a few objects, and opens both on all namespaces.
func (o *Objects) Follow() *Followers {
	o.Seed()
	view := o.AllNamespaces()
	return &Followers{Objects: o, View: view, Watch: view.WatchAndRelist(view.List(wire.Query{})), Informer: view.Inform(wire.AllowStreaming)}
}

// ExpectCurrent checks that both have had every write, and get new ones. No write may be under way.
func (f *Followers) ExpectCurrent() {
	f.Watch.ExpectCaughtUp()
	f.Informer.ExpectCurrent(Recovery)
}

// ExpectWritesSurvived checks that a consistent LIST has every acknowledged write.
func (f *Followers) ExpectWritesSurvived() {
	answer := f.list()
	writes := answer.Seen.Writes
	if finding := cmp.Or(history.Fresh(writes, answer.Snapshot), history.Listed(writes, history.Filter{}, answer.Snapshot)); finding != nil {
		f.Objects.t.Failf(answer.Seen, violation.LostWrite, "%s", finding.Message)
	}
}

func (f *Followers) list() ListResult {
	answer := f.View.TryList(wire.Query{}, Recovery)
	f.Objects.t.ExpectSuccess(answer.Seen, answer.Err, answer.Answered)
	return answer
}

// ExpectThroughRestart also judges a client that is away from before the restart until after it. A server may keep
// nothing, but must then expire every older resourceVersion.
func (f *Followers) ExpectThroughRestart(restart func()) (keptData bool) {
	objects, t := f.Objects, f.Objects.t
	f.ExpectCurrent()
	away := f.View.List(wire.Query{})
	objects.Create().Delete()
	newest := objects.Create().RV

	restart()
	listed := f.list()
	if keptData = len(listed.Items) > 0; !keptData {
		t.Notef("the server keeps nothing across a restart, so only its watches are judged")
		f.Watch.expectNoWrongEvent()
		objects.Rewind(0)
	}
	if first := objects.Create().RV; first <= newest {
		t.Failf(listed.Seen, violation.RevisionWentBack, "after the restart, resourceVersions went back from %s to %s, so they are given out twice", newest, first)
	}
	late := f.View.WatchAndRelist(away)
	if keptData {
		f.ExpectWritesSurvived()
		late.expectHistoryOrExpiry(newest)
		late.ExpectCaughtUp()
	} else {
		late.rewinds = -1 // it began before the write log does
		late.ExpectExpiry(WaitTimeout, "after the restart")
		f.Watch.ExpectExpiry(Recovery, "after the restart")
		f.Watch.Watch = f.View.WatchAndRelist(f.View.List(wire.Query{})).Watch
	}
	f.ExpectCurrent()
	return keptData
}
