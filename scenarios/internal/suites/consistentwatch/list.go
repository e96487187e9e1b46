package consistentwatch

import (
	"fmt"
	"net/http"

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
			view, consistent := objects.Namespaced().Ours(), wire.Query{}
			object := objects.Create()
			view.List(consistent)
			object.Update()
			view.List(consistent)
			object.Delete()
			view.List(consistent)

			last := objects.Create()
			cached := wire.Query{RV: wire.AnyRV}
			if !t.Wait(trial.WaitTimeout, func() bool { return view.List(cached).RV >= last.RV }) {
				answer := view.TryList(cached, trial.WaitTimeout)
				t.Failf(answer.Seen, violation.Stalled, "after %s, a LIST at resourceVersion 0 still lacks the write at %s", trial.WaitTimeout, last.RV)
			}

			t.NoiseFor(objects).Twice(func(history.RV) {
				list := view.ExpectListed(consistent, view.TryList(consistent, trial.PromptTimeout))
				if took := list.Answered.Sub(list.Sent); took >= trial.CacheWait {
					t.Retryf("a LIST took %s, but it was delayed, or other requests were slow too", trial.Round(took))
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
			view, noise := objects.Namespaced().Ours(), t.NoiseFor(objects)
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
			view, query := objects.Namespaced().Ours(), wire.Query{Limit: pageSize}
			whole := view.TryList(query, trial.WaitTimeout)
			if whole.Err == nil && whole.Continue == "" {
				t.Notef("the server sent all in one page, as it may")
			}
			listed[pageSize].Update()
			listed[len(listed)-1].Delete()

			for count := 2; whole.Err == nil && whole.Continue != ""; count++ {
				objects.CreateIn(objects.Locations[0], fmt.Sprint("late-", count))
				page := view.TryList(wire.Query{Limit: pageSize, Continue: whole.Continue}, trial.WaitTimeout)
				if page.Err != nil {
					view.ExpectPartialList(query, whole)
				}
				if wire.Code(page.Err) == http.StatusGone {
					t.Retryf("the snapshot expired between two pages, as when etcd is compacted")
				}
				t.ExpectSuccess(page.Seen, page.Err, page.Answered)
				if page.RV != whole.RV {
					t.Failf(page.Seen, violation.WrongList, "page %d is at %s, and the first at %s", count, page.RV, whole.RV)
				}
				if count >= 10*pages {
					t.Failf(page.Seen, violation.WrongList, "the pages of %d objects do not end", len(listed))
				}
				whole.Items, whole.Continue, whole.Seen = append(whole.Items, page.Items...), page.Continue, page.Seen
			}
			view.ExpectListed(query, whole)
		},
	}
}
