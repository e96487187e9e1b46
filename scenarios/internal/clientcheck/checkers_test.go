package clientcheck

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func at(seconds float64) time.Time {
	return time.Unix(1000, 0).Add(time.Duration(seconds * float64(time.Second)))
}

// watch is open until it is given an end.
func watch(sent float64, from history.RV) *Request {
	return &Request{Watch: true, RV: from, Sent: at(sent), Answered: at(sent), Status: 200}
}

func list(sent float64) *Request {
	return &Request{Sent: at(sent), Answered: at(sent), Ended: at(sent), Status: 200, End: Closed}
}

func (r *Request) event(when float64, change history.EventType, rv history.RV) *Request {
	r.Events = append(r.Events, history.Event{Type: change, Object: history.Object{RV: rv}, At: at(when)})
	return r
}

func (r *Request) ends(when float64, how End) *Request {
	r.Ended, r.End = at(when), how
	return r
}

func (r *Request) with(change func(*Request)) *Request {
	change(r)
	return r
}

func repeated(times int, gap float64, one func(i int, sent float64) *Request) (requests Requests) {
	for i := range times {
		requests = append(requests, one(i, float64(i)*gap))
	}
	return requests
}

func empty(_ int, sent float64) *Request { return watch(sent, 5).ends(sent, Closed) }

func expired(_ int, sent float64) *Request {
	return empty(0, sent).with(func(r *Request) { r.ErrorCode = 410 })
}

func TestCheckers(t *testing.T) {
	changed := func() *Request { return watch(0, 5).event(1, history.Modified, 9) }
	cuts := func(requests Requests) *history.Finding { return CutsWatch(requests, at(2), 10*time.Second) }
	keeps := func(times int) func(Requests) *history.Finding {
		return func(requests Requests) *history.Finding { return KeepsExpiredRV(requests, times) }
	}
	loops := func(had int) func(Requests) *history.Finding {
		return func(requests Requests) *history.Finding { return HotLoop(requests, map[string]int{"": had}) }
	}
	doubles := func(had int) func(Requests) *history.Finding {
		return func(requests Requests) *history.Finding { return DoubledWatch(requests, map[string]int{"": had}) }
	}
	for name, c := range map[string]struct {
		check    func(Requests) *history.Finding
		requests Requests
		want     report.Violation
	}{
		"48 tries in 5 s":                {loops(1), repeated(48, 0.1, empty), v.HotLoop},
		"as many from five informers":    {loops(5), repeated(48, 0.1, empty), ""},
		"9 tries at once":                {loops(1), repeated(9, 0.001, empty), ""},
		"a try each second, for minutes": {loops(1), repeated(200, 1, empty), ""},
		"many LISTs that are answered":   {loops(1), repeated(100, 0.01, func(_ int, sent float64) *Request { return list(sent) }), ""},
		"many LISTs that are refused": {loops(1), repeated(100, 0.01, func(_ int, sent float64) *Request {
			return list(sent).with(func(r *Request) { r.Status = 429 })
		}), v.HotLoop},
		"five informers that each pause": {loops(1), repeated(45, 0.1, func(i int, sent float64) *Request {
			return empty(i, sent).with(func(r *Request) { r.Selection = fmt.Sprint(i % 5) })
		}), ""},

		"an expired resourceVersion, again and again": {keeps(2), repeated(3, 2, expired), v.StaleResume},
		"fewer times than it takes":                   {keeps(4), repeated(3, 2, expired), ""},
		"an expired resourceVersion, once":            {keeps(2), repeated(1, 2, expired), ""},
		"twice, and then a new one":                   {keeps(2), append(repeated(2, 2, expired), watch(5, 20).ends(6, Closed)), ""},

		"a resume from before the last event": {ResumesBehind, Requests{changed().ends(3, Closed), watch(4, 5)}, v.StaleResume},
		"one that is told it has expired":     {ResumesBehind, Requests{changed().ends(3, Closed), expired(0, 4)}, ""},
		"a resume from the last event":        {ResumesBehind, Requests{changed().ends(3, Closed), watch(4, 9)}, ""},
		"an event just before a cut":          {ResumesBehind, Requests{changed().ends(1.1, Cut), watch(4, 5)}, ""},
		"a LIST in between":                   {ResumesBehind, Requests{changed().ends(3, Closed), list(3), watch(4, 5)}, ""},
		"a restart in between":                {ResumesBehind, Requests{changed().ends(3, Cut), watch(4, 5).with(func(r *Request) { r.Restarts++ })}, ""},
		"a bookmark that was passed over":     {ResumesBehind, Requests{changed().event(1, history.Bookmark, 12).ends(3, Closed), watch(4, 9)}, ""},
		"initial events, which have no order": {ResumesBehind, Requests{watch(0, 0).event(0, history.Added, 9).ends(3, Closed), watch(4, 5)}, ""},
		"the watch of another informer":       {ResumesBehind, Requests{watch(0, 5).ends(3, Closed), changed().ends(3, Closed), watch(4, 5)}, ""},

		"a busy watch that is hung up":  {cuts, Requests{changed().event(28, history.Modified, 10).ends(30, HungUp)}, v.CutsWatch},
		"a quiet watch that is hung up": {cuts, Requests{changed().ends(30, HungUp)}, ""},
		"one that the server ends":      {cuts, Requests{changed().ends(5, Closed)}, ""},
		"a hang-up at its own timeout":  {cuts, Requests{changed().ends(5, HungUp).with(func(r *Request) { r.Timeout = 5 * time.Second })}, ""},

		"a second watch":                 {doubles(1), Requests{watch(1, 5), watch(2, 5)}, v.DoubledWatch},
		"two, as before":                 {doubles(2), Requests{watch(1, 5), watch(2, 5)}, ""},
		"a new one beside one gone dead": {doubles(1), Requests{watch(1, 5).ends(2, Silenced), watch(3, 5)}, ""},
	} {
		var got report.Violation
		if finding := c.check(c.requests); finding != nil {
			got = finding.Violation
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestASlowMachineCannotClearALoop(t *testing.T) {
	const idle, starved = 100 * time.Millisecond, time.Second
	answeredAfter := func(wait float64) func(int, float64) *Request {
		return func(i int, sent float64) *Request {
			return empty(i, sent).with(func(r *Request) { r.Answered = at(sent + wait) })
		}
	}
	for name, c := range map[string]struct {
		requests   Requests
		perAttempt time.Duration
		hidden     bool
	}{
		"short pauses on an idle machine":      {repeated(17, 0.3, empty), idle, false},
		"a try a second on an idle one":        {repeated(5, 1, empty), idle, false},
		"the same on a starved one":            {repeated(5, 1, empty), starved, true},
		"a long pause on a starved one":        {repeated(2, 4, empty), starved, false},
		"no try, where one takes longer":       {nil, 6 * time.Second, true},
		"slow answers":                         {repeated(6, 0.8, answeredAfter(0.75)), idle, true},
		"an answer that has not come":          {Requests{{Watch: true, Sent: at(0)}}, idle, true},
		"a wait that began before the span":    {Requests{answeredAfter(30)(0, -29)}, idle, false},
		"LISTs that are answered are no tries": {repeated(100, 0.05, func(_ int, sent float64) *Request { return list(sent) }), idle, false},
	} {
		NewWithT(t).Expect(CouldHideLoop(c.requests, at(0), at(5), c.perAttempt)).To(Equal(c.hidden), name)
	}
}

func TestTheCacheIsComparedWithWhatWasWritten(t *testing.T) {
	const whole = `{"metadata":{"name":"a","resourceVersion":"7","annotations":{"watchmatrix.io/text":"é"}},"data":{"watchmatrix":"x"}}`
	stateOf := func(lines ...string) State {
		state := State{}
		for _, line := range lines {
			if event, ok := ParseEvent([]byte(line)); ok {
				state.Apply(event)
			}
		}
		return state
	}
	added := func(object string) string { return `{"type":"ADDED","object":` + object + `}` }
	for object, wrong := range map[string]string{
		whole:                       "",
		`{"metadata":{"name":"a"}}`: "",
		`{"metadata":{"name":"a","resourceVersion":"8"},"data":null}`:                  "",
		`{"metadata":{"name":"a","annotations":{"watchmatrix.io/text":"\u00e9"}}}`:     "",
		`{"metadata":{"name":"a","resource_version":"6"}}`:                             "missed the change at 7",
		`{"metadata":{"name":"a","resourceVersion":"7"},"data":{"watchmatrix":"old"}}`: "not what was last written",
		`{"metadata":{"name":"a","annotations":{"watchmatrix.io/text":"\ufffd"}}}`:     "not what was last written",
		`{"metadata":{"name":"b"}}`:                                                    "still has b",
		`"a"`:                                                                          "lacks a",
	} {
		if finding := WrongCache(stateOf("a line of its log", added(object)), stateOf(added(whole))); wrong == "" {
			NewWithT(t).Expect(finding).To(BeNil(), object)
		} else {
			NewWithT(t).Expect(finding).To(HaveField("Message", ContainSubstring(wrong)), object)
		}
	}
}

func TestATimelineFoldsALoop(t *testing.T) {
	notes := Timeline(repeated(100, 0.01, expired))
	NewWithT(t).Expect(notes).To(And(HaveLen(similarShown+1), ContainElement(HaveField("Text", ContainSubstring("96 × watch")))))
}

func TestWarnings(t *testing.T) {
	g := NewWithT(t)
	ended := func() *Request { return watch(0, 0).event(1, history.Modified, 9).ends(3, Closed) }
	g.Expect(Warnings(Requests{ended(), watch(4, 9).with(func(r *Request) { r.Bookmarks = true })})).To(BeEmpty())
	g.Expect(Warnings(Requests{ended(), watch(4, 9)})).To(ConsistOf(ContainSubstring("does not ask for bookmarks")))
	g.Expect(Warnings(Requests{ended(), list(4)})).To(ConsistOf(ContainSubstring("could have resumed")))
	g.Expect(Warnings(Requests{ended(), watch(4, 0)})).To(ConsistOf(ContainSubstring("no resourceVersion and no LIST")))
}
