package binaries

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const versionTimeout = 10 * time.Second

// findInEnvtest gives a program that envtest keeps on this machine, if it is that very release.
func findInEnvtest(ctx context.Context, wanted release) (path string, found bool) {
	for _, dir := range envtestDirs() {
		if path = filepath.Join(dir, string(wanted.program)); isRelease(ctx, path, wanted) {
			return path, true
		}
	}
	return "", false
}

// envtestDirs are KUBEBUILDER_ASSETS and the folders of setup-envtest's store.
func envtestDirs() []string {
	home, _ := os.UserHomeDir()
	store := filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local/share")), "kubebuilder-envtest")
	if runtime.GOOS == "darwin" {
		store = filepath.Join(home, "Library/Application Support/io.kubebuilder.envtest")
	}
	dirs, _ := filepath.Glob(filepath.Join(store, "k8s", "*"))
	if named := os.Getenv("KUBEBUILDER_ASSETS"); named != "" {
		dirs = append(dirs, named)
	}
	return dirs
}

// isRelease goes by what Go recorded in the file and by the program's own word, as a folder's name proves nothing.
func isRelease(ctx context.Context, path string, wanted release) bool {
	if built, err := buildinfo.ReadFile(path); err != nil || built.Path != wanted.program.mainPackage() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, path, "--version").CombinedOutput()
	first, _, _ := strings.Cut(string(output), "\n")
	return err == nil && strings.TrimPrefix(first[strings.LastIndex(first, " ")+1:], "v") == wanted.version.String()
}
