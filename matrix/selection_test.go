package matrix

import (
	"fmt"
	"slices"
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func versions(t *testing.T, list string) []Version {
	t.Helper()
	all, err := parseEach(splitList(list), ParseVersion)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return all
}

func TestTheDefaultIsFifteenStockCells(t *testing.T) {
	g := gomega.NewWithT(t)
	var want []Cell
	for _, kubernetes := range versions(t, "1.32 1.33 1.34 1.35 1.36") {
		for _, etcd := range versions(t, "3.5.12 3.5.21 3.6") {
			want = append(want, Cell{Kubernetes: kubernetes, Etcd: etcd})
		}
	}
	g.Expect(Default()).To(gomega.Equal(want))
	g.Expect(Selection{}.Cells()).To(gomega.Equal(want))
}

func TestVersionsAreAxesWithoutAFileAndAFilterWithOne(t *testing.T) {
	const file = "testdata/v1.yaml"
	g := gomega.NewWithT(t)
	for _, c := range []struct{ file, kubernetes, kcp, etcd, want string }{
		{"", "1.37.3", "", "3.5.15", "k8s-1.37.3_etcd-3.5.15"},
		{"", "1.33", "", "", "k8s-1.33_etcd-3.5.12 k8s-1.33_etcd-3.5.21 k8s-1.33_etcd-3.6"},
		{"", "", "0.26", "3.6", "kcp-0.26_etcd-3.6"},
		{"", "1.33", "0.26", "3.6", "k8s-1.33_etcd-3.6 kcp-0.26_etcd-3.6"},
		{file, "1.35", "", "", "k8s-1.35.12_etcd-3.5.12 k8s-1.35.12_etcd-3.6"},
		{file, "", "", "3.6", "k8s-1.35.12_etcd-3.6 k8s-1.33_etcd-3.6_images"},
		{file, "1.30", "0.26", "3.5", "k8s-1.30_etcd-3.5.12 kcp-0.26.0_etcd-3.5.21"},
	} {
		selection := Selection{File: c.file, Kubernetes: versions(t, c.kubernetes), KCP: versions(t, c.kcp), Etcd: versions(t, c.etcd)}
		g.Expect(selection.Cells()).To(gomega.WithTransform(ids, gomega.Equal(splitList(c.want))))
	}
}

func TestABadSelectionNamesItsCause(t *testing.T) {
	const file = "testdata/v1.yaml"
	for want, selection := range map[string]Selection{
		"no cell has Kubernetes 1.34; the cells have Kubernetes [1.30 1.35.12 1.36 1.33]": {File: file, Kubernetes: versions(t, "1.33 1.34")},
		"no cell has Kubernetes 1.30 together with":                                       {File: file, Kubernetes: versions(t, "1.30 1.33"), Etcd: versions(t, "3.6")},
		`API server flags: "banana" is not a flag`:                                        {APIServerArgs: []string{"banana"}},
		`etcd flags: "" is not a flag`:                                                    {EtcdArgs: []string{""}},
		"missing.yaml":                                                                    {File: "missing.yaml"},
	} {
		gomega.NewWithT(t).Expect(selection.Cells()).Error().To(gomega.MatchError(gomega.ContainSubstring(want)))
	}
}

func TestTheCommandLineComesOnTopOfTheFile(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := Selection{
		File: "testdata/v1.yaml", ProgressNotify: ProgressOff,
		APIServerArgs: []string{"--v=4"}, EtcdArgs: []string{"log-level=warn"}, Suites: []string{"wildcard"},
	}.Cells()
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(cells[3].APIServerArgs).To(gomega.Equal([]string{"--v=2", "--feature-gates=WatchList=false", "--v=4"}))
	g.Expect(cells[3].EtcdArgs).To(gomega.Equal([]string{"--snapshot-count=100", "--log-level=warn"}))
	g.Expect(cells).To(gomega.HaveEach(gomega.And(
		gomega.HaveField("ProgressNotify", ProgressOff),
		gomega.HaveField("Suites", []string{"wildcard"}),
		gomega.HaveField("Focus", gomega.BeEmpty()),
	)))
}

func TestShardsHoldEachCellOnceAndAreEven(t *testing.T) {
	g := gomega.NewWithT(t)
	cells := Default()
	g.Expect(Shard{}.Of(cells)).To(gomega.Equal(cells))
	for count := 1; count <= len(cells)+2; count++ {
		var all []string
		var sizes []int
		for index := 1; index <= count; index++ {
			shard, err := ParseShard(fmt.Sprintf("%d / %d", index, count))
			g.Expect(err).NotTo(gomega.HaveOccurred())
			all, sizes = append(all, ids(shard.Of(cells))...), append(sizes, len(shard.Of(cells)))
		}
		g.Expect(all).To(gomega.ConsistOf(ids(cells)))
		g.Expect(slices.Max(sizes) - slices.Min(sizes)).To(gomega.BeNumerically("<=", 1))
	}
}

func TestWhatIsNoShardIsNamed(t *testing.T) {
	for _, text := range []string{"", "2", "0/2", "3/2", "1/0", "-1/2", "1/2/3", "a/b"} {
		gomega.NewWithT(t).Expect(ParseShard(text)).Error().To(gomega.MatchError(gomega.HavePrefix("%q is not a shard", text)))
	}
}

func TestKineIsAnAxisBesideEtcd(t *testing.T) {
	g := gomega.NewWithT(t)
	idsOf := func(cells []Cell, err error) (ids []report.CellID) {
		g.Expect(err).NotTo(gomega.HaveOccurred())
		for _, cell := range cells {
			ids = append(ids, cell.ID())
		}
		return ids
	}
	g.Expect(idsOf(parse("kubernetes: [1.35, 1.36]\netcd: 3.6\nkine: [0.14.6, 0.17]\nexclude: [{kine: 0.14}, {kubernetes: 1.35, etcd: 3.6}]"))).To(
		gomega.Equal([]report.CellID{"k8s-1.35_kine-0.17", "k8s-1.36_etcd-3.6", "k8s-1.36_kine-0.17"}))

	kine, err := ParseKine("0.17.6")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(idsOf(Selection{Kine: kine}.Cells())).To(gomega.HaveLen(5), "no etcd cells")
	g.Expect(Selection{Kine: kine, EtcdArgs: []string{"--debug"}}.Cells()).Error().To(gomega.MatchError(gomega.ContainSubstring("no use for flags for etcd")))
	g.Expect(ParseKine("3.6")).Error().To(gomega.MatchError(gomega.ContainSubstring("not a version of kine")))
}
