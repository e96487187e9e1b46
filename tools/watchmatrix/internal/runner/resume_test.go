package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestAVerdictOnWhatMayHaveChangedUnseenIsNotKept(t *testing.T) {
	g := NewWithT(t)
	whyStale := func(cell matrix.Cell) string {
		return Options{Backend: e2e.Auto, Repeat: 1}.whyStale(report.Cell{Status: report.Pass}, cell, nil)
	}
	g.Expect(whyStale(matrix.Cell{})).To(BeEmpty())
	g.Expect(whyStale(matrix.Cell{Images: matrix.Images{Node: "node@sha256:abc"}})).To(BeEmpty())
	g.Expect(whyStale(matrix.Cell{Images: matrix.Images{Node: "node:latest"}})).To(ContainSubstring("node:latest"))
	g.Expect(whyStale(matrix.Cell{Front: matrix.Front{Run: "./start.sh"}})).To(ContainSubstring("may have changed"))
	g.Expect(whyStale(matrix.Cell{Client: &matrix.Client{}})).To(ContainSubstring("may have changed"))
}
