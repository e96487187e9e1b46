package consistentwatch

import (
	"fmt"
	"net/http"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func freshList() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/fresh-list",
		Promise: "A consistent LIST holds every acknowledged write and does not stall; a LIST at resourceVersion 0 catches up.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			view, consistent := objects.Here().Ours(), wire.Query{}
			object := objects.Create()
			view.List(consistent)
			object.Update()
			view.List(consistent)
			object.Delete()
			view.List(consistent)

			last := objects.Create()
			cached := wire.Query{RV: wire.AnyRV}
			if !t.Wait(trial.Patience, func() bool { return view.List(cached).RV >= last.RV }) {
				answer := view.Ask(cached, trial.Patience)
				t.Failf(answer.Seen, violation.Stalled, "after %s, a LIST at resourceVersion 0 still lacks the write at %s", trial.Patience, last.RV)
			}

			t.NoiseFor(objects).Twice(func(history.RV) {
				list := view.ExpectListed(consistent, view.Ask(consistent, trial.Soon))
				if took := list.Answered.Sub(list.Sent); took >= trial.CacheWait {
					t.Againf("a LIST took %s, but it was held up, or control requests were slow too", trial.Round(took))
				}
			})
		},
	}
}

func notOlderThan() suite.Scenario {
	return suite.Scenario{
		ID:      "consistent-watch/not-older-than",
		Promise: "A LIST of a quiet type at a resourceVersion that the server just issued succeeds.",
		Needs:   []suite.Capability{suite.Write, suite.ConsistentCache},
		Cost:    suite.Waits,
		Run: func(t *suite.T) {
			objects := t.QuietObjects()
			objects.Seed()
			view, noise := objects.Here().Ours(), t.NoiseFor(objects)
			oneStore := noise.SharesStoreWith(view)
			noise.WhileQuiet(objects, func(newest history.RV) {
				if !oneStore {
					newest = view.List(wire.Query{}).RV
				}
				view.List(wire.Query{RV: newest.String(), NotOlderThan: true})
			})
		},
	}
}

func paging() suite.Scenario {
	const pageSize, pages = 3, 3
	return suite.Scenario{
		ID:      "consistent-watch/paging",
		Promise: "The pages of a LIST form one snapshot, whatever is written between them.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			var listed []*trial.Object
			for range pageSize * pages {
				listed = append(listed, objects.Create())
			}
			view, query := objects.Here().Ours(), wire.Query{Limit: pageSize}
			whole := view.Ask(query, trial.Patience)
			if whole.Err == nil && whole.Continue == "" {
				t.Notef("the server sent all in one page, as it may")
			}
			listed[pageSize].Update()
			listed[len(listed)-1].Delete()

			for count := 2; whole.Err == nil && whole.Continue != ""; count++ {
				objects.CreateIn(objects.Places[0], fmt.Sprint("late-", count))
				page := view.Ask(wire.Query{Limit: pageSize, Continue: whole.Continue}, trial.Patience)
				if page.Err != nil {
					view.ExpectPart(query, whole)
				}
				if wire.Code(page.Err) == http.StatusGone {
					t.Againf("the snapshot expired between two pages, as when etcd is compacted")
				}
				t.Answered(page.Seen, page.Err, page.Answered)
				wrong := t.Demand(page.Seen, violation.WrongList)
				wrong.Expect(page.RV).To(gomega.Equal(whole.RV), "page %d is at %s, and the first at %s", count, page.RV, whole.RV)
				wrong.Expect(count).To(gomega.BeNumerically("<", 10*pages), "the pages of %d objects do not end", len(listed))
				whole.Items, whole.Continue, whole.Seen = append(whole.Items, page.Items...), page.Continue, page.Seen
			}
			view.ExpectListed(query, whole)
		},
	}
}
