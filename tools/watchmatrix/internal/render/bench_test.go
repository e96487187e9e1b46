package render_test

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/resultdir"
)

// BenchmarkMergeAndRender does what "watchmatrix report" does, on a folder for each cell as the workflow leaves them.
func BenchmarkMergeAndRender(b *testing.B) {
	small, large := storeParts(b, 15), storeParts(b, 150)
	var tookSmall, tookLarge time.Duration
	for b.Loop() {
		tookSmall += mergeAndRender(b, small)
		tookLarge += mergeAndRender(b, large)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tookSmall.Seconds()/float64(b.N), "s/15-cells")
	b.ReportMetric(tookLarge.Seconds()/float64(b.N), "s/150-cells")
	b.ReportMetric(float64(tookLarge)/float64(tookSmall), "150/15")
}

// storeParts repeats the cells of a real run under other versions.
func storeParts(b *testing.B, count int) string {
	g, root, run := NewWithT(b), b.TempDir(), realRun(b)
	var cells []report.Cell
	for i := range count {
		cell := run.Cells[i%3]
		cell.Kubernetes.Requested = fmt.Sprintf("1.%d", i/3)
		cell.ID = cellOf(cell.Kubernetes.Requested, cell.Etcd.Requested).ID
		cells = append(cells, cell)
	}
	plan := planOf(cells...)
	for _, cell := range cells {
		dir, err := resultdir.Create(filepath.Join(root, string(cell.ID)), plan)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(dir.WriteCell(cell)).To(Succeed())
		g.Expect(dir.Close()).To(Succeed())
	}
	return root
}

func mergeAndRender(b *testing.B, parts string) time.Duration {
	g, out := NewWithT(b), b.TempDir()
	start := time.Now()
	dir, merged, err := resultdir.MergeInto(out, parts)
	g.Expect(err).NotTo(HaveOccurred())
	defer dir.Close()
	g.Expect(render.Files(out, merged, render.Options{})).To(Succeed())
	g.Expect(render.Text(io.Discard, merged, render.Options{})).To(Succeed())
	took := time.Since(start)
	g.Expect(merged.Gaps()).To(BeEmpty())
	return took
}
