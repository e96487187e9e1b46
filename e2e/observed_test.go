package e2e

import (
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestMismatchNamesEveryDifference(t *testing.T) {
	g := gomega.NewWithT(t)
	versions, err := matrix.ParseKubernetes("1.33")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	etcds, err := matrix.ParseEtcd("3.6, 3.5.12")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	cell := matrix.Cell{
		Kubernetes: versions[0], Etcd: etcds[0], EtcdMembers: []matrix.EtcdMember{{}, {Version: etcds[1]}, {}},
		APIServerArgs: []string{"--feature-gates=Unlisted=true,WatchList=true"},
	}
	seen := func(kubernetes, etcd string, watchList bool) report.Environment {
		return report.Environment{
			Kubernetes: report.Component{Observed: kubernetes}, Etcd: report.Component{Observed: etcd},
			Gates: map[string]bool{"WatchList": watchList},
		}
	}

	g.Expect(mismatch(cell, seen("1.33.4", "3.5.12", true))).To(gomega.Succeed())
	g.Expect(mismatch(cell, seen("1.34.4", "", false))).To(gomega.MatchError(
		"asked for Kubernetes 1.33, but 1.34.4 runs\n" +
			"asked for etcd 3.5.12, but the server gives its version as \"\"\n" +
			"asked for WatchList=true, but the API server runs with WatchList=false"))
}
