package check

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func version(t *testing.T, text string) matrix.Version {
	parsed, err := matrix.ParseVersion(text)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return parsed
}

func TestTheUpgradeMatrixHasTheClustersVersionsMembersGatesAndSteps(t *testing.T) {
	g := NewWithT(t)
	cell := report.Cell{ID: "check", Forecast: &report.Forecast{EtcdMembers: []string{"3.5.12", "3.5.21"}, Steps: []report.UpgradeStep{
		{Part: report.RoleFront, Action: "stop\nbuffering"}, {Part: report.RoleStore, To: "3.5"}, {Part: report.RoleAPIServer, To: "1.33"},
	}}}
	cell.Kubernetes.Observed, cell.Etcd.Observed, cell.Components = "1.33.4", "3.5.12", []report.Component{{Observed: "1.32.3-eks-1"}}
	cell.Gates = map[string]bool{"WatchList": true, "ConsistentListFromCache": true}
	text, err := UpgradeMatrix([]report.Cell{{ID: "down"}, cell})
	g.Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(t.TempDir(), "matrix.yaml")
	g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())

	g.Expect(matrix.Load(path)).To(HaveExactElements(And(
		HaveField("Kubernetes", version(t, "1.32.3")), HaveField("Etcd", version(t, "3.5.12")),
		HaveField("EtcdMembers", []matrix.EtcdMember{{Version: version(t, "3.5.12")}, {Version: version(t, "3.5.21")}}),
		HaveField("APIServerArgs", []string{"--feature-gates=WatchList=true"}), HaveField("Focus", []string{"upgrade/path"}),
		HaveField("Upgrade.Steps", []matrix.UpgradeStep{{Etcd: version(t, "3.5")}, {Kubernetes: version(t, "1.33")}}),
	)))
	g.Expect(text).To(ContainSubstring("# Taken as done: stop buffering\n"))
	g.Expect(UpgradeMatrix([]report.Cell{{Forecast: &report.Forecast{}}})).Error().To(MatchError(ContainSubstring("no upgrade to test")))
}

func TestAStandInForEtcdIsOlderThanThePatchThatIsAskedFor(t *testing.T) {
	g := NewWithT(t)
	cell := report.Cell{ID: "check", Forecast: &report.Forecast{Steps: []report.UpgradeStep{{Part: report.RoleStore, To: "3.5.21"}}}}
	cell.Kubernetes.Observed = "1.33.4"
	text, err := UpgradeMatrix([]report.Cell{cell})
	g.Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(t.TempDir(), "matrix.yaml")
	g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	g.Expect(matrix.Load(path)).To(HaveLen(1))
}
