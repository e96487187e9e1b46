//go:build slow

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestSlowLibraryExamplesRunInAnotherModule(t *testing.T) {
	g := NewWithT(t)
	const ours = "github.com/watchmatrix/watchmatrix"
	root, err := filepath.Abs("../..")
	g.Expect(err).NotTo(HaveOccurred())
	module := t.TempDir()
	g.Expect(os.CopyFS(module, os.DirFS("../examples/library"))).To(Succeed())
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(os.WriteFile(filepath.Join(module, name), text, 0o644)).To(Succeed())
	}
	run := func(etcd string, args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = module, append(os.Environ(), "GOWORK=off", "ETCD="+etcd)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	output, err := run("", "mod", "edit", "-module=example.test/mine", "-require="+ours+"@v0.0.0", "-replace="+ours+"="+root)
	g.Expect(err).NotTo(HaveOccurred(), output)

	output, err = run("3.5.21", "test", "-tags=example", "-v")
	g.Expect(err).NotTo(HaveOccurred(), output)
	g.Expect(output).To(And(ContainSubstring("3 Passed"), ContainSubstring("--- PASS: TestWithFeatures/watchlist/watchlist/stream")))

	output, err = run("3.5.12", "test", "-tags=example", "-v")
	g.Expect(err).To(HaveOccurred(), output)
	features, ginkgo, _ := strings.Cut(output, "=== RUN   TestWithGinkgo")
	g.Expect([]string{ginkgo, features}).To(HaveEach(ContainSubstring("on etcd, upgrade every member to the latest patch")), output)
	g.Expect(output).To(And(ContainSubstring("--- FAIL: TestWithGinkgo"), ContainSubstring("1 Passed"), ContainSubstring("--- PASS: TestWithFeatures/watchlist/watchlist/fallback")))
}
