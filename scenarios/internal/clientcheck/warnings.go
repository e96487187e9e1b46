package clientcheck

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Warnings are what is wasteful or risky, but not wrong.
func Warnings(requests Requests) (warnings []string) {
	warn := func(when bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); when && !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	for _, informer := range requests.byInformer() {
		for i, r := range informer[1:] {
			before := informer[i]
			followsWatch := before.Watch && before.Status == http.StatusOK && before.End != "" && len(before.Events) > 0
			warn(followsWatch && before.End == Closed && before.ErrorCode == 0 && (!r.Watch || r.WatchList),
				"it listed again after a watch that ended cleanly, where it could have resumed")
			warn(followsWatch && r.Watch && !r.WatchList && r.RV == 0,
				"it watched again with no resourceVersion and no LIST, which tells it nothing of objects that were deleted meanwhile")
			warn(before.Faulted && before.Status == http.StatusTooManyRequests && before.Watch == r.Watch && r.Sent.Sub(before.Sent) < time.Second/2,
				"it did not wait as Retry-After asked")
			if followsWatch && r.resumes() {
				last := before.Events[len(before.Events)-1]
				warn(last.Type == history.Bookmark && r.RV < last.RV && before.Ended.Sub(last.At) >= readWithin,
					"it asks for bookmarks, but does not resume from them")
			}
		}
	}
	resumed := requests.Where((*Request).resumes)
	warn(len(resumed) > 0 && !slices.ContainsFunc(resumed, func(r *Request) bool { return r.Bookmarks }),
		"it does not ask for bookmarks, so its resourceVersion expires while its objects are quiet")
	return warnings
}
