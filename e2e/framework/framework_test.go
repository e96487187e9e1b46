package framework_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/framework"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func TestEachSuiteIsOneFeatureWithItsScenariosInOrder(t *testing.T) {
	g := NewWithT(t)
	var steps [][]string
	for _, feature := range framework.Features([]scenarios.Scenario{{ID: "b/one"}, {ID: "a/two"}, {ID: "b/three"}}, nil) {
		g.Expect(feature.Labels().Contains("suite", feature.Name())).To(BeTrue())
		names := []string{feature.Name()}
		for _, step := range features.GetStepsByLevel(feature.Steps(), features.LevelAssess) {
			names = append(names, step.Name())
		}
		steps = append(steps, names)
	}
	g.Expect(steps).To(Equal([][]string{{"b", "b/one", "b/three"}, {"a", "a/two"}}))
}

func TestAProviderRefusesBadInputAndStartsNothing(t *testing.T) {
	g := NewWithT(t)
	twoCells := filepath.Join(t.TempDir(), "matrix.yaml")
	g.Expect(os.WriteFile(twoCells, []byte("{kubernetes: 1.33, etcd: [3.5.21, 3.6]}"), 0o600)).To(Succeed())
	provider := framework.NewProvider(matrix.Cell{}, e2e.Options{Backend: e2e.Process})

	g.Expect(provider.Create(t.Context(), "--retain")).Error().To(MatchError(ContainSubstring("--retain")))
	g.Expect(provider.CreateWithConfig(t.Context(), twoCells)).Error().To(MatchError(ContainSubstring("has 2 cells")))
	g.Expect(provider.WithVersion("banana").Create(t.Context())).Error().To(MatchError(ContainSubstring("banana")))

	g.Expect(provider.WaitForControlPlane(t.Context(), nil)).To(MatchError(ContainSubstring("not been created")))
	g.Expect(provider.Destroy(t.Context())).To(Succeed())
}
