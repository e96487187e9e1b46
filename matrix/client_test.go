package matrix

import (
	"testing"

	"github.com/onsi/gomega"
)

func TestEachClientGetsCellsOfItsOwn(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := parseFile("m.yaml", "/files", []byte(`
kubernetes: [1.33, 1.35]
clients:
  - {name: Go, run: ./informer}
  - {name: python, run: python3 w.py, knownIssues: {scenario: client/close, violation: hot-loop}}
include:
  - {kubernetes: 1.34, etcd: 3.6, clients: []}
  - {etcd: 3.5.12, clients: {name: other, run: ./other}}
`))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	var ids []CellID
	for _, cell := range cells {
		ids = append(ids, cell.ID())
	}
	g.Expect(ids).To(gomega.Equal([]CellID{
		"k8s-1.33_etcd-3.6_go", "k8s-1.33_etcd-3.6_python", "k8s-1.35_etcd-3.6_go", "k8s-1.35_etcd-3.6_python",
		"k8s-1.34_etcd-3.6", "k8s-1.36_etcd-3.5.12_other",
	}))
	g.Expect(cells[0].Client).To(gomega.Equal(&Client{Name: "Go", Run: "./informer", Dir: "/files"}))
	g.Expect(cells[0].KnownIssues).To(gomega.BeEmpty())
	g.Expect(cells[1].KnownIssues).To(gomega.HaveLen(1))

	g.Expect(parse("clients: {name: a, run: b}")).To(gomega.ConsistOf(gomega.HaveField("ID()", CellID("k8s-1.36_etcd-3.6_a"))))
	for text, message := range map[string]string{
		"clients: {name: a}":                              `needs a "name" and a shell line`,
		"clients: {name: a, run: ''}":                     "is empty",
		"clients: [{name: a, run: b}, {name: A, run: c}]": `both called "a"`,
	} {
		g.Expect(parse(text)).Error().To(gomega.MatchError(gomega.ContainSubstring(message)), text)
	}
}
