package e2e

import (
	"testing"
	"testing/fstest"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/internal/kind"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestLowInotifyLimitIsAProblemOnlyForNodes(t *testing.T) {
	g := gomega.NewWithT(t)
	root := fstest.MapFS{
		"proc/sys/fs/inotify/max_user_instances": {Data: []byte("128\n")},
		"proc/sys/fs/inotify/max_user_watches":   {Data: []byte("524288\n")},
	}
	g.Expect(inotifyFindings(root, true)).To(gomega.ConsistOf(gomega.HaveField("Fix", "sudo sysctl fs.inotify.max_user_instances=512")))
	g.Expect(inotifyFindings(root, false)).To(gomega.ConsistOf(Finding{Topic: "inotify", State: "max_user_instances 128, max_user_watches 524288"}))
	g.Expect(inotifyFindings(fstest.MapFS{}, true)).To(gomega.BeEmpty())
}

func TestCgroupsAreAProblemOnlyWithoutRoot(t *testing.T) {
	g := gomega.NewWithT(t)
	g.Expect(cgroupFinding(kind.Facts{CgroupV1: true, Rootless: true}).Fix).To(gomega.ContainSubstring("unified_cgroup_hierarchy"))
	g.Expect(cgroupFinding(kind.Facts{CgroupV1: true}).Fix).To(gomega.BeEmpty())
	g.Expect(cgroupFinding(kind.Facts{Rootless: true, Delegated: true}).Fix).To(gomega.BeEmpty())
	g.Expect(cgroupFinding(kind.Facts{Rootless: true}).Fix).To(gomega.ContainSubstring("Delegate=yes"))
}

func TestEachChoiceOfBackendIsToldOnce(t *testing.T) {
	g := gomega.NewWithT(t)
	findings, onProcess := backendFindings(matrix.Default(), func(cell matrix.Cell) (Backend, string) {
		if cell.Kubernetes.Minor() == 36 {
			return Kind, "it can"
		}
		return Process, "no image"
	})
	g.Expect(onProcess).To(gomega.HaveLen(12))
	g.Expect(findings).To(gomega.HaveExactElements(
		gomega.HaveField("State", "for 12 of 15 cells, auto takes process: no image"),
		gomega.HaveField("State", "for 3 of 15 cells, auto takes kind: it can")))
}

func TestNodesAreLimitedByTheEnginesMachineAndByInotify(t *testing.T) {
	const gibibyte = 1 << 30
	g, macOS := gomega.NewWithT(t), fstest.MapFS{}
	stockLinux := fstest.MapFS{"proc/sys/fs/inotify/max_user_instances": {Data: []byte("128\n")}}
	g.Expect(Host{facts: kind.Facts{Memory: 3 * gibibyte, Cores: 8}, root: macOS}.MaxNodes(gibibyte)).To(gomega.Equal(3))
	g.Expect(Host{facts: kind.Facts{Memory: 8 * gibibyte, Cores: 2}, root: macOS}.MaxNodes(gibibyte)).To(gomega.Equal(2))
	g.Expect(Host{facts: kind.Facts{Memory: gibibyte / 2, Cores: 2}, root: macOS}.MaxNodes(gibibyte)).To(gomega.Equal(1))
	g.Expect(Host{facts: kind.Facts{Memory: 64 * gibibyte, Cores: 32}, root: stockLinux}.MaxNodes(gibibyte)).To(gomega.Equal(4))
	g.Expect(Host{facts: kind.Facts{}, root: stockLinux}.MaxNodes(gibibyte)).To(gomega.Equal(4))
}
