package integration

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/framework"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestProviderUnderEnvfuncs(t *testing.T) {
	g := gomega.NewWithT(t)
	t.Setenv("WATCHMATRIX_SOURCE", "build")
	file := filepath.Join(t.TempDir(), "cell.yaml")
	g.Expect(os.WriteFile(file, []byte("kubernetes: 1.33\netcd: 3.5.21\n"), 0o600)).To(gomega.Succeed())
	provider := framework.NewProvider(matrix.Cell{}, e2e.Options{Backend: e2e.Process, LogDir: t.TempDir()})
	t.Cleanup(func() { g.Expect(provider.Destroy(context.Background())).To(gomega.Succeed()) })
	config := envconf.New()

	ctx, err := envfuncs.CreateClusterWithConfig(provider, "mine", file)(t.Context(), config)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(config.Client().Resources().Get(ctx, "default", "", &corev1.Namespace{})).To(gomega.Succeed())
	g.Expect(provider.GetKubectlContext()).To(gomega.HavePrefix("watchmatrix-"))

	exported := t.TempDir()
	g.Expect(envfuncs.ExportClusterLogs("mine", exported)(ctx, config)).Error().NotTo(gomega.HaveOccurred())
	g.Expect(filepath.Join(exported, "etcd.log")).To(gomega.BeARegularFile())

	g.Expect(envfuncs.DestroyCluster("mine")(ctx, config)).Error().NotTo(gomega.HaveOccurred())
	g.Expect(config.KubeconfigFile()).NotTo(gomega.BeAnExistingFile())
}

func TestProviderRefusesWhatItWouldIgnore(t *testing.T) {
	g := gomega.NewWithT(t)
	fresh := func() *framework.Provider {
		return framework.NewProvider(matrix.Default()[0], e2e.Options{Backend: e2e.Process})
	}
	g.Expect(fresh().WithVersion("banana").Create(t.Context())).Error().To(gomega.MatchError(gomega.ContainSubstring("banana")))
	g.Expect(fresh().Create(t.Context(), "--image")).Error().To(gomega.MatchError(gomega.ContainSubstring("--image")))
}
