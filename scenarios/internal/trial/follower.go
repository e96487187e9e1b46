package trial

import (
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Follower is a watch that lasts through restarts. A server that has lost its cache may expire it with a 410,
// and it then lists again, as a client would.
type Follower struct {
	*Watch
	// Relists counts the 410s.
	Relists int
}

// Follow starts a follower from a LIST.
func (v View) Follow(start history.Snapshot) *Follower {
	return &Follower{Watch: v.WatchFrom(start, wire.Query{Bookmarks: true}, wire.ThroughRestarts)}
}

// Mend lists again if the watch has expired. What it delivered until then must have had no gap.
func (f *Follower) Mend() {
	if !f.Expired() {
		f.ExpectNoError()
		return
	}
	f.expectNoWrongEvent()
	f.Watch = f.view.Follow(f.view.List(wire.Query{})).Watch
	f.Relists++
}

// ExpectCaughtUp demands that the follower has had every write, and gets new ones. No write may be under way.
func (f *Follower) ExpectCaughtUp() {
	// A watch that has had every write may learn only with the next one that it has expired.
	f.view.objects.Create()
	finding := f.Settle(3 * Patience)
	if f.Expired() {
		f.Mend()
	} else {
		f.expect(finding)
	}
	f.view.objects.ExpectLive(f.Watch)
}
