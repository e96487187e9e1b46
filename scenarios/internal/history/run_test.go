package history

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func second(n int) time.Time { return time.Unix(1_000+int64(n), 0) }

// written is the object "a" as a write left it. Each write is stored at ten times its ID.
func written(id WriteID) Object { return Object{Key: Key{Name: "a"}, WriteID: id, RV: RV(10 * id)} }

func op(verb Verb, over, write WriteID, sent, answered int, response Response) Operation {
	o := Operation{Server: "s", Verb: verb, Name: "a", Over: over, Write: write, Sent: second(sent), Answered: second(answered), Response: response}
	if write != 0 && response == Succeeded {
		o.RV, o.Objects = written(write).RV, []Object{written(write)}
	}
	return o
}

func read(finds WriteID, sent, answered int) Operation {
	if finds == 0 {
		return op(Get, 0, 0, sent, answered, NotFound)
	}
	o := op(Get, 0, 0, sent, answered, Succeeded)
	o.Objects = []Object{written(finds)}
	return o
}

func listed(freshness Freshness, at RV, sent int, objects ...Object) Operation {
	return Operation{Verb: List, Freshness: freshness, RV: at, Objects: objects, Sent: second(sent), Answered: second(sent + 1), Response: Succeeded}
}

func TestLinearizable(t *testing.T) {
	created := op(Create, 0, 1, 0, 1, Succeeded)
	updated, deleted := op(Update, 1, 2, 2, 5, Succeeded), op(Delete, 1, 0, 2, 5, Succeeded)
	unanswered := op(Update, 1, 2, 2, 3, Unknown)
	for name, c := range map[string]struct {
		after []Operation
		holds bool
	}{
		"a read beside a write finds the old":        {[]Operation{updated, read(1, 3, 4)}, true},
		"a read beside a write finds the new":        {[]Operation{updated, read(2, 3, 4)}, true},
		"a read after a write finds the old":         {[]Operation{updated, read(1, 6, 7)}, false},
		"a deleted object comes back":                {[]Operation{deleted, read(1, 6, 7)}, false},
		"it comes back in a consistent LIST":         {[]Operation{deleted, listed(Consistent, 10, 6, written(1))}, false},
		"a LIST at any resourceVersion may be stale": {[]Operation{deleted, listed(AnyState, 10, 6, written(1))}, true},
		"a write with no answer takes no effect":     {[]Operation{unanswered, read(1, 8, 9)}, true},
		"it takes effect long afterwards":            {[]Operation{unanswered, read(1, 8, 9), read(2, 10, 11)}, true},
		"it takes effect, and is undone":             {[]Operation{unanswered, read(2, 8, 9), read(1, 10, 11)}, false},
		"a refused write takes effect":               {[]Operation{op(Update, 7, 2, 2, 3, Conflict), read(2, 8, 9)}, false},
		"two updates win over one write":             {[]Operation{updated, op(Update, 1, 3, 3, 4, Succeeded)}, false},
		"a conflict that nothing explains":           {[]Operation{op(Update, 1, 2, 2, 3, Conflict)}, false},
		"an object is lost":                          {[]Operation{read(0, 2, 3)}, false},
		"a failed read says nothing":                 {[]Operation{op(Get, 0, 0, 2, 3, Unknown)}, true},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		found, err := Linearizable(ctx, append([]Operation{created}, c.after...))
		cancel()
		NewWithT(t).Expect(found == nil, err).To(Equal(c.holds), name)
	}
}

func TestAStaleReadIsShownByThreeOperations(t *testing.T) {
	g := NewWithT(t)
	operations := []Operation{op(Create, 0, 1, 0, 1, Succeeded)}
	for id := WriteID(2); id <= 20; id++ {
		at := 10 * int(id)
		operations = append(operations, op(Update, id-1, id, at, at+1, Succeeded), read(id, at+2, at+3))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	found, err := Linearizable(ctx, append(operations, read(9, 125, 126), read(3, 195, 196)))
	g.Expect(err).NotTo(HaveOccurred())
	text := func(part string) OmegaMatcher { return HaveField("Text", ContainSubstring(part)) }
	g.Expect(found.Evidence).To(HaveExactElements(text("update a at s: stored at 90"), text("update a at s: stored at 120"), text("get a at s: a as stored at 90")))
}

func TestReplay(t *testing.T) {
	event := func(kind EventType, id WriteID) Event {
		return Event{Type: kind, Object: written(id), At: second(int(id))}
	}
	commit := func(kind EventType, id WriteID) Event {
		e := event(kind, id)
		e.WriteID = 0
		return e
	}
	added, modified, again := event(Added, 1), event(Modified, 2), event(Modified, 3)
	commits := []Event{commit(Added, 1), commit(Modified, 2), commit(Modified, 3)}
	bookmark := Event{Type: Bookmark, Object: Object{RV: 25}, At: second(9)}
	exact := listed(Exact, 20, 9, written(2))
	exact.At = 10
	for name, c := range map[string]struct {
		operation     Operation
		watch, member []Event
		want          report.Violation
	}{
		"all agree":                         {operation: listed(AnyState, 25, 9, written(2)), watch: []Event{added, modified, bookmark}},
		"a watch skips an event":            {watch: []Event{added, again}, want: violation.LostEvent},
		"a bookmark passes an event":        {watch: []Event{added, bookmark}, want: violation.LostEvent},
		"a bookmark is before the start":    {member: []Event{{Type: Bookmark, Object: Object{RV: 4}}}, want: violation.OutOfOrder},
		"a watch repeats an event":          {watch: []Event{added, modified, added}, want: violation.OutOfOrder},
		"an event has another type":         {watch: []Event{event(Modified, 1)}, want: violation.UnexpectedEvent},
		"a member skips an event":           {member: []Event{commits[0], commits[2]}, want: violation.LostEvent},
		"a LIST is not its revision's":      {operation: listed(AnyState, 25, 9, written(1)), want: violation.WrongList},
		"a LIST lacks an object":            {operation: listed(AnyState, 25, 9), want: violation.WrongList},
		"a LIST has an object twice":        {operation: listed(AnyState, 25, 9, written(2), written(2)), want: violation.WrongList},
		"a LIST is at another revision":     {operation: exact, want: violation.StaleList},
		"an acknowledged write is not kept": {operation: op(Update, 3, 4, 8, 9, Succeeded), want: violation.LostWrite},
	} {
		found := Replay(Run{
			Operations: []Operation{op(Create, 0, 1, 0, 1, Succeeded), op(Update, 1, 2, 2, 3, Unknown), op(Update, 2, 3, 4, 5, Succeeded), c.operation},
			Watches:    []Stream{{From: 5, Events: c.watch}},
			Store:      []Stream{{From: 5, Events: commits}, {From: 5, Events: c.member}},
		})
		g := NewWithT(t)
		if c.want == "" {
			g.Expect(found).To(BeNil(), name)
			continue
		}
		g.Expect(found).To(ConsistOf(HaveField("Violation", c.want)), name)
		g.Expect(found[0].InStore).To(Equal(c.member != nil || c.want == violation.LostWrite), name)
	}
}

func TestFreshStoreReads(t *testing.T) {
	writes := []Operation{op(Create, 0, 1, 0, 4, Succeeded), op(Update, 1, 2, 2, 3, Succeeded), op(Update, 2, 3, 4, 5, Unknown)}
	for _, c := range []struct {
		at    RV
		sent  int
		holds bool
	}{{1, 2, true}, {10, 3, true}, {10, 6, false}, {20, 6, true}} {
		stale := FreshStoreReads(Run{Operations: writes, StoreReads: []Operation{{RV: c.at, Sent: second(c.sent)}}})
		NewWithT(t).Expect(stale == nil).To(Equal(c.holds), "%+v", c)
	}
}
