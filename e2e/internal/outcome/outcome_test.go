package outcome

import (
	"testing"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestDescribeGivesOnlyWhatIsKnown(t *testing.T) {
	for want, result := range map[string]report.Result{
		"error: no answer": {Outcome: report.Error, Message: "no answer"},
		"lost-event: it never came\nrequest GET /pods\ncause   etcd is old\nfix     upgrade it": {
			Outcome: report.Fail, Violation: "lost-event", Message: "it never came",
			Evidence: &report.Evidence{Request: "GET /pods"}, Cause: "etcd is old", Remedy: "upgrade it",
		},
	} {
		if got := Describe(result); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
