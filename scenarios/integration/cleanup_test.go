package integration

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// The objects of load/burst make such a list.
func TestTheCleanUpReadsAListThatIsLargerThanAnyOneAnswerMayBe(t *testing.T) {
	t.Parallel()
	item := fmt.Sprintf(`{"metadata": {"name": "other", "annotations": {"padding": %q}}}`, strings.Repeat("a", 1<<20))
	long := fault{request: func(c *call) bool {
		cleans := strings.HasPrefix(c.query.Get("labelSelector"), "watchmatrix.io/run=")
		if cleans {
			_, _ = fmt.Fprintf(c.out, `{"items": [%s%s]}`, strings.Repeat(item+",", 20), item)
		}
		return cleans
	}}
	g := NewWithT(t)
	session := open(t, scenarios.Target{Config: through(t, startStreaming(t, "3.5.21", 0).Config, long)})
	g.Expect(runOne(t, session, "consistent-watch/fresh-list").Outcome).To(Equal(report.Pass))
	g.Expect(session.Close(t.Context())).To(Succeed())
}
