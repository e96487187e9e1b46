package binaries

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"golang.org/x/mod/modfile"

	"github.com/watchmatrix/watchmatrix/internal/pin"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// useModuleProxy gives the go command a proxy in a folder, with a tiny etcd that prints its version.
func useModuleProxy(t *testing.T, versions ...string) {
	serveModule(t, pin.Etcd.Module(), versions, func(v string) map[string]string {
		return map[string]string{"main.go": `package main; func main() { print("` + v + `") }`}
	})
}

func serveModule(t *testing.T, module string, versions []string, source func(version string) map[string]string) {
	if testing.Short() {
		t.Skip("left out by -short: it compiles programs")
	}
	g, proxy := NewWithT(t), t.TempDir()
	dir, goMod := filepath.Join(proxy, module, "@v"), "module "+module+"\ngo 1.22\n"
	g.Expect(os.MkdirAll(dir, 0o755)).To(Succeed())
	files := map[string][]byte{}
	for _, v := range versions {
		files["list"] = append(files["list"], v+"\n"...)
		files[v+".info"], files[v+".mod"] = []byte(`{"Version":"`+v+`"}`), []byte(goMod)
		members := []member{{name: module + "@" + v + "/go.mod", text: goMod}}
		for name, text := range source(v) {
			members = append(members, member{name: module + "@" + v + "/" + name, text: text})
		}
		files[v+".zip"] = pack(g, ".zip", members)
	}
	for name, data := range files {
		g.Expect(os.WriteFile(filepath.Join(dir, name), data, 0o600)).To(Succeed())
	}
	t.Setenv("GOPROXY", "file://"+proxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Cleanup(func() { // The go command makes what it unpacks read-only.
		g.Expect(exec.Command("chmod", "-R", "u+w", os.Getenv("GOMODCACHE")).Run()).To(Succeed()) //nolint:noctx // The test's has ended.
	})
}

func (s *site) prints(binary Binary) string {
	output, err := exec.CommandContext(s.t.Context(), binary.Path).CombinedOutput()
	s.Expect(err).NotTo(HaveOccurred())
	return string(output)
}

func TestAutoBuildsWhatItCannotDownloadEvenWithNoPin(t *testing.T) {
	s := newSite(t)
	useModuleProxy(t, "v3.5.99")

	binary, err := s.get(Auto)

	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(s.prints(binary)).To(Equal("v3.5.99"))
	s.Expect(s.progress).To(gbytes.Say(`(?s)could not download etcd 3.5.99, so it is built from source: .*404.*has no pin.*a first build takes minutes`))
}

func TestBuildNeverDownloadsAndTakesAMinorsNewestPatch(t *testing.T) {
	s := newSite(t)
	useModuleProxy(t, "v3.9.2", "v3.9.10", "v3.10.0")

	binary, err := s.store(Build).Get(t.Context(), Etcd, version(t, "3.9"))

	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(s.prints(binary)).To(Equal("v3.9.10"))
	s.Expect(s.progress).NotTo(gbytes.Say("download"))
	t.Setenv("GOPROXY", "off")
	s.Expect(s.store(Build).Get(t.Context(), Etcd, version(t, "3.9"))).To(Equal(binary))
}

func TestVersionThatCannotBeHadSaysWhy(t *testing.T) {
	s := newSite(t)
	useModuleProxy(t, "v3.5.12")

	s.Expect(s.get(Auto)).Error().To(MatchError(MatchRegexp(`the download failed \(.*404.*\), and so did the build: find etcd 3.5.99 on the Go module proxy`)))
	s.Expect(s.store(Build).Get(t.Context(), Etcd, version(t, "3.9"))).Error().To(MatchError(ContainSubstring("name one, such as 3.9.0")))
	s.Expect(s.store(Build).Get(t.Context(), Etcd, version(t, "3.5.12"))).Error().To(MatchError(ContainSubstring("checksum mismatch")),
		"a proxy that serves something else under a pinned version")
	t.Setenv("PATH", t.TempDir())
	s.Expect(s.get(Build)).Error().To(MatchError(ContainSubstring("building needs Go")))
}

func TestKineIsBuiltAsItsReleasesAreAndKnowsItsVersion(t *testing.T) {
	s := newSite(t)
	serveModule(t, pin.Kine.Module(), []string{"v0.99.1"}, func(string) map[string]string {
		return map[string]string{
			"pkg/version/version.go": `package version; var Version = "dev"`,
			"main.go":                "//go:build cgo && nats\n\n" + `package main; import "github.com/k3s-io/kine/pkg/version"; func main() { print(version.Version) }`,
		}
	})
	get := func() (Binary, error) { return s.store(Build).Get(t.Context(), Kine, version(t, "0.99.1")) }

	t.Setenv("CC", "no-such-compiler -m64")
	s.Expect(get()).Error().To(MatchError(MatchRegexp(`building kine needs a C compiler.*"no-such-compiler"`)))
	t.Setenv("CC", "true") // This kine holds no C.
	s.Expect(get()).To(WithTransform(s.prints, Equal("v0.99.1")))
}

func TestBuildMainUsesThePinsModulesAndFollowsItsSource(t *testing.T) {
	if testing.Short() {
		t.Skip("left out by -short: it compiles programs")
	}
	s := newSite(t)
	build := func(word string) (Binary, error) {
		text := `package main; import "k8s.io/utils/ptr"; func main() { print(*ptr.To("` + word + `")) }`
		return s.store(Build).buildMain(t.Context(), "mine", fstest.MapFS{"main.go": {Data: []byte(text)}}, version(t, "1.33"))
	}
	for _, word := range []string{"first", "second"} {
		s.Expect(build(word)).To(WithTransform(s.prints, Equal(word)))
	}
	t.Setenv("PATH", t.TempDir())
	s.Expect(build("first")).To(WithTransform(s.prints, Equal("first")), "from the cache, with no Go")
}

func TestEveryDefaultAndNewestCellIsPinnedToTheVersionInItsFilesName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	newest, err := matrix.Load("../../matrix/newest.yaml")
	s.Expect(err).NotTo(HaveOccurred())
	for _, cell := range append(matrix.Default(), newest...) {
		for program, asked := range map[Program]matrix.Version{KubeAPIServer: cell.Kubernetes, Etcd: cell.Etcd, Etcdutl: cell.Etcd, Kine: cell.Kine} {
			if asked.IsZero() {
				continue
			}
			exact, _ := s.store(Build).knownPatch(program, asked)
			data, err := pinFiles.ReadFile(path.Join(pinDir, pin.Pin{Project: program.project(), Version: exact}.FileName("mod")))
			s.Expect(err).NotTo(HaveOccurred())
			s.Expect(modfile.Parse("go.mod", data, nil)).To(HaveField("Require", ContainElement(
				HaveField("Mod.String()", program.project().Module()+"@v"+exact.String()))))
		}
	}
}

func TestWritePinGivesAModuleAndItsChecksums(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	useModuleProxy(t, "v3.5.99")
	goMod, goSum := filepath.Join(dir, "etcd-3.5.99.mod"), filepath.Join(dir, "etcd-3.5.99.sum")

	g.Expect(pin.Write(t.Context(), "etcd", version(t, "3.5.99"), dir)).To(Equal([]string{goMod, goSum}))

	g.Expect(os.ReadFile(goSum)).To(ContainSubstring(pin.Etcd.Module() + " v3.5.99 h1:"))
	g.Expect(pin.Write(t.Context(), "etcd", version(t, "3.5"), dir)).Error().To(MatchError(ContainSubstring("needs a patch number")))
}

func TestABuildTellsHowMuchIsLeft(t *testing.T) {
	if testing.Short() {
		t.Skip("left out by -short: it compiles programs")
	}
	g, dir := NewWithT(t), t.TempDir()
	padding := "// " + rand.Text() + strings.Repeat(".", 10_000) + "\n"
	g.Expect(os.CopyFS(dir, fstest.MapFS{
		"go.mod":         {Data: []byte("module mine\ngo 1.22")},
		"small/small.go": {Data: []byte(padding + "package small")},
		"main.go":        {Data: []byte(strings.Repeat(padding, 3) + `package main; import _ "mine/small"; func main() {}`)},
	})).To(Succeed())
	tool, err := pin.NewGoTool(t.Context(), dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(tool.Run(t.Context(), "build", "runtime")).To(BeEmpty())
	progress, err := newEstimate(t.Context(), tool, []string{"."})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(progress.after(time.Second)).To(Equal("just begun"))

	g.Expect(tool.RunFollowed(t.Context(), progress, "build", "-v", "./small")).To(BeEmpty())
	g.Expect(progress.after(time.Minute)).To(Equal("25%, about 3 min left"))
	g.Expect(tool.RunFollowed(t.Context(), progress, "build", "-v", ".")).To(BeEmpty())
	g.Expect(progress.after(time.Minute)).To(Equal("finishing"))
}

func TestAutoTakesTheSameReleaseFromEnvtest(t *testing.T) {
	useModuleProxy(t, "v3.5.98", "v3.5.99")
	holding := func(patch string) string {
		s := newSite(t)
		binary, err := s.store(Build).Get(t.Context(), Etcd, version(t, patch))
		s.Expect(err).NotTo(HaveOccurred())
		return filepath.Dir(binary.Path)
	}
	same, other, script, home := holding("3.5.99"), holding("3.5.98"), t.TempDir(), t.TempDir()
	g := NewWithT(t)
	g.Expect(os.WriteFile(filepath.Join(script, "etcd"), []byte("#!/bin/sh\necho v3.5.99"), 0o700)).To(Succeed())
	t.Setenv("HOME", home)
	t.Setenv("XDG_DATA_HOME", "")
	downloads := func(source Source, assets string) int32 {
		t.Setenv("KUBEBUILDER_ASSETS", assets)
		s := newSite(t)
		s.publish()
		s.Expect(s.get(source)).Error().NotTo(HaveOccurred())
		return s.downloads.Load()
	}

	g.Expect(downloads(Auto, same)).To(BeZero())
	g.Expect(downloads(Download, same)).To(BeEquivalentTo(1))
	g.Expect(downloads(Auto, other)).To(BeEquivalentTo(1))
	g.Expect(downloads(Auto, script)).To(BeEquivalentTo(1))
	for _, store := range []string{".local/share/kubebuilder-envtest", "Library/Application Support/io.kubebuilder.envtest"} {
		g.Expect(os.CopyFS(filepath.Join(home, store, "k8s/1.33.0-linux-amd64"), os.DirFS(same))).To(Succeed())
	}
	g.Expect(downloads(Auto, "")).To(BeZero())
}
