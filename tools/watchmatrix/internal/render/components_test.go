package render_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/render"
)

func TestEveryFormatNamesTheComponentAtFault(t *testing.T) {
	g, dropped := NewWithT(t), knownFailure(bookmarks)
	dropped.Part = report.RoleStoreProxy
	cell := cellOf("1.35", "3.6", dropped)
	cell.Components = []report.Component{
		{Role: report.RoleStore, Name: "etcd", Observed: "3.6.1"},
		{Role: report.RoleStoreProxy, Name: "grpc-proxy", Observed: "3.6.1", Digest: "sha256:123"},
	}
	out := renderAll(t, reportOf(cell), render.Options{})
	expectEverywhere(g, out, "store-proxy (grpc-proxy)")
	for _, text := range []string{out.markdown, out.html, out.junit} {
		g.Expect(text).To(And(ContainSubstring("etcd 3.6.1 (store) → grpc-proxy 3.6.1 (store-proxy)"), ContainSubstring("sha256:123")))
	}
}

func TestKineHasColumnsOfItsOwn(t *testing.T) {
	g, kine := NewWithT(t), cellOf("1.35", "", knownFailure(bookmarks))
	kine.Etcd, kine.Kine = report.Component{}, report.Component{Requested: "0.17", Observed: "0.17.6", Emulates: "3.5.12"}
	out := renderAll(t, reportOf(kine, cellOf("1.35", "3.6", pass(bookmarks))), render.Options{})
	g.Expect(out.text).To(And(HavePrefix("FAIL  k8s 1.35.7 × kine 0.17.6  "), MatchRegexp(`etcd 3.6 +kine 0.17\nk8s 1.35 +PASS +FAIL`)))
	g.Expect(out.html).To(ContainSubstring("emulates etcd 3.5.12"))
}

func TestACellWithNoAPIServiceIsNotShownUnderTheNameOfOne(t *testing.T) {
	own := cellOf("1.35", "3.6", pass(bookmarks))
	own.Components = []report.Component{{Role: report.RoleAggregated, Name: "example.test/v1"}}
	text := renderAll(t, reportOf(cellOf("1.35", "3.5.21", pass(bookmarks)), own), render.Options{}).text
	NewWithT(t).Expect(text).To(And(MatchRegexp(`\nk8s 1.35 +PASS`), Not(MatchRegexp(`example.test/v1\) +PASS +PASS`))))
}
