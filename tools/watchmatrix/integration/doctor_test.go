package integration

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// ownCache gives the user the shared servers but a list of clusters of their own, so that clean sees no other test's.
func (u *user) ownCache() {
	u.t.Helper()
	binDir := u.servers("--etcd 3.6")["etcd"]
	for filepath.Base(binDir) != "bin" {
		binDir = filepath.Dir(binDir)
	}
	u.Expect(os.Mkdir(u.path("cache"), 0o755)).To(Succeed())
	u.Expect(os.Symlink(binDir, u.path("cache", "bin"))).To(Succeed())
	u.env = append(u.env, "WATCHMATRIX_CACHE="+u.path("cache"))
}

func TestKindWithNoEngineSaysWhatToInstallOrPass(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.run(3, "watchmatrix run --backend kind")
	u.Expect(run.out()).To(MatchRegexp(`(?s)no container engine answers.*install.*Docker.*Podman.*--backend\s+process`))
	u.Expect(u.report("_artifacts").Cells).To(HaveEach(And(HaveField("Backend", "kind"), HaveField("Status", BeEquivalentTo("error")))))
}

func TestDoctorWithAnEngineThatHangsUp(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	engine, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	u.Expect(err).NotTo(HaveOccurred())
	defer engine.Close()
	go func() {
		for connection, err := engine.Accept(); err == nil; connection, err = engine.Accept() {
			connection.Close()
		}
	}()
	u.env = append(u.env, "DOCKER_HOST=tcp://"+engine.Addr().String(), "WATCHMATRIX_SOURCE=build")

	u.Expect(u.run(0, "watchmatrix doctor --k8s 1.33 --etcd 3.6,3.5.99").out()).To(And(
		HavePrefix("ok    backend   auto takes process: no container engine answers\nwarn  engine "),
		ContainSubstring("fix: for the kind backend, install"),
		ContainSubstring(`servers   to get from the source "build": etcd 3.5.99`+"\n"),
		MatchRegexp(`disk +[\d.]+ GiB free`),
		MatchRegexp(`memory +\d+ MiB free`),
	))
}

func TestDoctorExits3WhenNothingCanRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("a-file", "")
	u.Expect(u.run(3, "env WATCHMATRIX_CACHE=a-file watchmatrix doctor").out()).To(MatchRegexp(`FAIL +cache .*\n +fix: set WATCHMATRIX_CACHE`))
	u.Expect(u.run(3, `env WATCHMATRIX_CACHE=empty PATH="$`+binDirVariable+`" watchmatrix doctor --source build`).out()).To(
		MatchRegexp(`FAIL +servers .*\n +fix: install Go`))
	u.run(2, "watchmatrix doctor --k8s banana")
}

func TestCleanLeavesTheClusterOfALiveRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.ownCache()
	t.Cleanup(func() { u.run(0, "watchmatrix clean") })

	u.run(0, quickRun+` --keep --exec '"$WATCHMATRIX" clean >during'`)

	name, _, _ := strings.Cut(strings.TrimPrefix(u.text("during"), "left "), ":")
	u.Expect(u.text("during")).To(Equal("left " + name + ": a live run still uses it\n"))
	u.Expect(u.run(0, "watchmatrix clean").out()).To(Equal("removed " + name + "\n"))
	u.Expect(u.run(0, "watchmatrix clean").out()).To(Equal("nothing to remove\n"))
}
