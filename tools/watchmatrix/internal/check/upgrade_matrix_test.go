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

func TestTheUpgradeMatrixHasEachStepFromTheOldestAPIServer(t *testing.T) {
	g := NewWithT(t)
	cell := report.Cell{ID: "check", Results: []report.Result{{CauseID: "progress-disabled"}}}
	cell.Kubernetes.Observed, cell.Components = "1.33.4", []report.Component{{Observed: "1.32.3"}}
	text, err := UpgradeMatrix([]report.Cell{{ID: "down"}, cell}, version(t, "1.34"))
	g.Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(t.TempDir(), "matrix.yaml")
	g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	step := func(from, to string) OmegaMatcher {
		return And(HaveField("Kubernetes", version(t, from)), HaveField("Upgrade.Kubernetes", version(t, to)), HaveField("Etcd", version(t, "3.5.12")))
	}
	g.Expect(matrix.Load(path)).To(HaveExactElements(step("1.32", "1.33"), step("1.33", "1.34")))
	g.Expect(text).To(ContainSubstring("focus: [upgrade/apiserver]\n"))

	g.Expect(UpgradeMatrix([]report.Cell{cell}, version(t, "1.32"))).Error().To(MatchError(ContainSubstring("no upgrade to test")))
}
