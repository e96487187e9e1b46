//go:build slow

package integration

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// 1.33 refuses to stream Tables, so this takes a later minor.
func TestSlowATableStreamIsJudgedByItsRows(t *testing.T) {
	g := NewWithT(t)
	var cell matrix.Cell
	g.Expect(cell.Kubernetes.UnmarshalText([]byte("1.36"))).To(Succeed())
	g.Expect(cell.Etcd.UnmarshalText([]byte("3.6"))).To(Succeed())
	cluster, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop(context.Background())).To(Succeed()) })
	run := func(f fault) report.Result {
		return runOne(t, open(t, scenarios.Target{Config: through(t, cluster.Target().Config, f)}), encodings)
	}

	sound := run(fault{})
	g.Expect(sound).To(And(HaveField("Outcome", report.Pass), HaveField("Notes", Not(ContainElement(ContainSubstring("Table"))))), describe(sound))

	// The end marker's annotation is on the object in the row.
	rowless := change(event.isBookmark, func(e *event) { delete(e.Object.Object, "rows") })
	expectFailure(t, run(fault{when: asTable, event: rowless}), v.NoEndMarker)
}
