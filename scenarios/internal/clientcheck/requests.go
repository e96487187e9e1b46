// Package clientcheck holds the pure checkers of a program under test. They judge its recorded LISTs and watches, and the
// cache that its printed events add up to.
package clientcheck

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
)

// Requests are a program's LISTs and watches of one type, in the order sent.
type Requests []*Request

// Request is one LIST or watch.
type Request struct {
	// ID counts an instance's requests, from 1.
	ID int
	// Restarts counts the program's restarts before it was sent.
	Restarts int
	// Selection is the same for requests that ask for the same objects in the same form.
	Selection string
	// Line is the method, the path and the query.
	Line             string
	Watch, WatchList bool
	// Discovery is set for a refused request that asks what the server serves.
	Discovery bool
	// RV is zero if the resourceVersion is unset or "0".
	RV        history.RV
	Bookmarks bool
	Timeout   time.Duration

	// Answered is when the headers were sent.
	Sent, Answered, Ended time.Time
	// Status is zero until headers come.
	Status int
	// ErrorCode is that of an ERROR event.
	ErrorCode int
	// Detail describes a refusal or an ERROR.
	Detail string
	// Faulted is set if a fault answered or ended the request.
	Faulted bool
	End     End
	// Events are the last that the program was sent.
	Events []history.Event
}

// End is how a request ended.
type End string

// The ends, as a timeline shows them. A request that is under way has none.
const (
	Closed   End = "ended"
	Cut      End = "was cut"
	Silenced End = "went silent"
	HungUp   End = "was hung up by the program"
)

// Open tells whether the request is a watch that the server has accepted and that still runs.
func (r *Request) Open() bool {
	return r.Watch && r.Status == http.StatusOK && r.End == "" && r.ErrorCode == 0
}

// Unanswered tells whether a fault has broken off the request before its headers.
func (r *Request) Unanswered() bool { return r.Faulted && r.Status == 0 }

// Got tells whether the request was refused or ended with that code.
func (r *Request) Got(code int) bool { return r.Status == code || r.ErrorCode == code }

// Delivered tells whether the watch sent the change made at that resourceVersion, or a later one.
func (r *Request) Delivered(rv history.RV) bool {
	return slices.ContainsFunc(r.Events, func(e history.Event) bool { return e.Type != history.Bookmark && e.RV >= rv })
}

// Where keeps the requests that are wanted.
func (requests Requests) Where(wanted func(*Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(requests), func(r *Request) bool { return !wanted(r) })
}

// Last is nil if there are none.
func (requests Requests) Last() *Request {
	if len(requests) == 0 {
		return nil
	}
	return requests[len(requests)-1]
}

// SelectionsSent are those that were sent the change made at exactly that resourceVersion.
func (requests Requests) SelectionsSent(rv history.RV) map[string]bool {
	selections := map[string]bool{}
	for _, r := range requests {
		if slices.ContainsFunc(r.Events, func(e history.Event) bool { return e.Type != history.Bookmark && e.RV == rv }) {
			selections[r.Selection] = true
		}
	}
	return selections
}

// DeliveredTo tells whether the change made at a resourceVersion has been sent at all, and to each of the selections.
func (requests Requests) DeliveredTo(selections map[string]bool, rv history.RV) bool {
	delivered := requests.Where(func(r *Request) bool { return r.Delivered(rv) })
	for selection := range selections {
		if !slices.ContainsFunc(delivered, func(r *Request) bool { return r.Selection == selection }) {
			return false
		}
	}
	return len(delivered) > 0
}

// LastServerError describes the last 5xx since then that was the server's own, and no fault's. It is empty if there was none.
func (requests Requests) LastServerError(since time.Time) string {
	r := requests.Where(func(r *Request) bool {
		return !r.Faulted && r.Sent.After(since) && max(r.Status, r.ErrorCode) >= http.StatusInternalServerError
	}).Last()
	if r == nil {
		return ""
	}
	return DescribeResponse(max(r.Status, r.ErrorCode), r.Detail)
}

// byInformer sets apart what belongs to different processes and different informers, in the order of first requests.
func (requests Requests) byInformer() (groups []Requests) {
	type informer struct {
		restarts  int
		selection string
	}
	numbers := map[informer]int{}
	for _, r := range requests {
		number, known := numbers[informer{r.Restarts, r.Selection}]
		if !known {
			number, groups = len(groups), append(groups, nil)
			numbers[informer{r.Restarts, r.Selection}] = number
		}
		groups[number] = append(groups[number], r)
	}
	return groups
}

func found(code report.Violation, at time.Time, format string, args ...any) *history.Finding {
	return &history.Finding{Violation: code, At: at, Message: fmt.Sprintf(format, args...)}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }
