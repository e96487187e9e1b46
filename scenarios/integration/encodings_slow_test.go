//go:build slow

package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// 1.33 refuses to stream Tables, so this takes a later minor.
func TestSlowATableStreamIsJudgedByItsRows(t *testing.T) {
	g := NewWithT(t)
	server := startCell(t, matrix.Cell{Kubernetes: parseVersion(t, "1.36"), Etcd: parseVersion(t, "3.6")}).Config
	run := func(f fault) report.Result {
		return runOne(t, open(t, scenarios.Target{Config: through(t, server, f)}), encodings)
	}

	healthy := run(fault{})
	g.Expect(healthy).To(And(HaveField("Outcome", report.Pass), HaveField("Notes", Not(ContainElement(ContainSubstring("Table"))))), describe(healthy))

	// The initial-events-end bookmark's annotation is on the object in the row.
	rowless := change(event.isBookmark, func(e *event) { delete(e.Object.Object, "rows") })
	expectFailure(t, run(fault{when: asTable, event: rowless}), v.NoEndMarker)
}
