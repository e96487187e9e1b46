package matrix_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
)

func loadCell(t *testing.T, keys string) ([]matrix.Cell, error) {
	path := filepath.Join(t.TempDir(), "matrix.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte("{kubernetes: 1.32, "+keys+"}"), 0o600)).To(Succeed())
	return matrix.Load(path)
}

func TestAnUnsupportedPathIsRefusedWithTheNearestThatIsSupported(t *testing.T) {
	for _, c := range []struct{ store, steps, nearest string }{
		{"etcd: 3.6", "[{kubernetes: 1.35}]", "[{kubernetes: 1.33}, {kubernetes: 1.34}, {kubernetes: 1.35}]"},
		{"etcd: 3.5.12", "[{kubernetes: 1.33}, {etcd: 3.6}]", "[{kubernetes: 1.33}, {etcd: 3.5}, {etcd: 3.6}]"},
		{"etcd: 3.5, etcdMembers: [3.5, 3.5.21]", "[{etcd: 3.7}]", "[{etcd: 3.5}, {etcd: 3.6}, {etcd: 3.7}]"},
		{"etcd: 3.5.37", "[{etcd: 3.6.8}, {etcd: 3.7}]", "[{etcd: 3.6.8}, {etcd: 3.6}, {etcd: 3.7}]"},
	} {
		g := NewWithT(t)
		g.Expect(loadCell(t, c.store+", upgrade: {steps: "+c.steps+"}")).Error().To(MatchError(HaveSuffix("the nearest supported path is " + c.nearest)))
		g.Expect(loadCell(t, c.store+", upgrade: {steps: "+c.nearest+"}")).To(HaveLen(1))
	}
}

func TestMistakesInAPathOrAnAPIService(t *testing.T) {
	for keys, message := range map[string]string{
		"etcd: 3.6, upgrade: {steps: [{etcd: 3.5}]}":                     "no upgrade from 3.6",
		"etcd: 3.6, upgrade: {steps: [{kubernetes: 1.32}]}":              "no upgrade from 1.32",
		"etcd: 3.6, upgrade: {steps: [{kubernetes: 1.999999}]}":          "skips a minor version",
		"etcd: 3.6, upgrade: {steps: [{etcd: 3.7, kubernetes: 1.33}]}":   `either "etcd" or "kubernetes"`,
		"kine: 0.17, upgrade: {steps: [{etcd: 3.6}]}":                    "no such server",
		"etcd: 3.6, apiService: ./server":                                `needs a "sample"`,
		"etcd: 3.6, apiService: {sample: a.yaml}":                        `a shell line to "run"`,
		"etcd: 3.6, apiService: {run: a, sample: a.yaml, images: [a:1]}": `only for a line to "install"`,
	} {
		NewWithT(t).Expect(loadCell(t, keys)).Error().To(MatchError(ContainSubstring(message)), keys)
	}
}

func TestAnIncludedCellCanDoWithoutTheAPIService(t *testing.T) {
	NewWithT(t).Expect(loadCell(t, "etcd: 3.6, apiService: {run: a, sample: b}, include: [{kubernetes: 1.33, etcd: 3.6, apiService: false}]")).
		To(HaveExactElements(HaveField("APIService.Run", "a"), HaveField("APIService", BeZero())))
}

func TestAReleaseIsAnUpgradeFromItsCandidate(t *testing.T) {
	NewWithT(t).Expect(loadCell(t, "etcd: 3.6, upgrade: {steps: [{kubernetes: 1.33.0-rc.1}, {kubernetes: 1.33.0}]}")).To(HaveLen(1))
}
