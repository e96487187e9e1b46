//go:build slow

package integration

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestSlowAFullDiskLosesNoVerdict(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const gatedRun = quickRun + " --exec 'until [ -e full ]; do sleep 0.1; done'"
	run := u.start(gatedRun)
	stateDir := u.stateDir()
	// Filling a real disk takes root. This too makes writes fail half way, and spares the servers.
	u.Expect(unix.Prlimit(run.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: 100}, nil)).To(Succeed())
	u.write("full", "")

	run.exits(3)
	u.Expect(run.out()).To(ContainSubstring("PASS"))
	u.Expect(run.progress()).To(MatchRegexp(`_artifacts/cells/%s\.json.*file too large`, healthyCell))
	u.Expect(os.ReadDir(u.path("_artifacts/cells"))).To(BeEmpty())
	u.Expect(u.path("_artifacts/report.json")).NotTo(BeAnExistingFile())
	u.expectNothingLeft(stateDir)
	u.run(0, gatedRun+" --resume")
}

// moveIn gives the user an empty cache in their own home and, if the tests run as root, another identity.
func (u *user) moveIn() {
	u.t.Helper()
	u.env = append(u.env, "HOME="+u.home, "XDG_CACHE_HOME=", "WATCHMATRIX_CACHE=")
	if os.Geteuid() == 0 {
		const nobody = 65534
		u.credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		u.Expect(os.Chmod(filepath.Dir(u.home), 0o755)).To(Succeed())
		u.Expect(os.Chown(u.home, nobody, nobody)).To(Succeed())
	}
}

// useMirror publishes the real servers of mirroredRun as their projects do, and counts how often one is downloaded.
func (u *user) useMirror() (downloads *atomic.Int32) {
	u.t.Helper()
	servers := u.servers("--k8s 1.33 --etcd 3.5.21")
	u.write("publish.sh", `
		mkdir -p "mirror/$1" && cd mirror
		cp "$2" "$1/etcd" && tar -czf "$1.tar.gz" "$1" && sha256sum "$1.tar.gz" >SHA256SUMS
		ln -s "$3" kube-apiserver && sha256sum kube-apiserver | cut -c -64 >kube-apiserver.sha256
	`)
	u.run(0, "sh -e publish.sh etcd-v3.5.21-linux-"+runtime.GOARCH+" '"+servers["etcd"]+"' '"+servers["kube-apiserver"]+"'")

	downloads = new(atomic.Int32)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		if name == "kube-apiserver" || path.Ext(name) == ".gz" {
			downloads.Add(1)
		}
		http.ServeFile(w, r, u.path("mirror", name))
	}))
	u.t.Cleanup(mirror.Close)
	u.env = append(u.env, "WATCHMATRIX_SOURCE=download", "WATCHMATRIX_MIRROR="+mirror.URL)
	return downloads
}

const mirroredRun = "watchmatrix run --k8s 1.33 --etcd 3.5.21 --focus " + string(quickScenario)

func TestSlowAReadOnlyFolderIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	downloads := u.useMirror()
	u.moveIn()
	u.Expect(os.Mkdir(u.path("results"), 0o555)).To(Succeed())
	u.Expect(u.run(2, mirroredRun+" --out results").progress()).To(MatchRegexp("results.*permission denied"))
	u.Expect(downloads.Load()).To(BeZero())
}

func TestSlowTwoRunsShareAnEmptyCacheAndTheNextRepairsIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	downloads := u.useMirror()
	u.moveIn()

	first, second := u.start(mirroredRun+" --out first"), u.start(mirroredRun+" --out second")
	first.exits(0)
	second.exits(0)
	u.Expect(downloads.Load()).To(BeEquivalentTo(2), "each server is downloaded once")

	u.Expect(os.Truncate(u.servers("--etcd 3.5.21")["etcd"], 1000)).To(Succeed())
	u.Expect(u.run(0, mirroredRun).progress()).To(MatchRegexp("etcd is damaged"))
	u.Expect(downloads.Load()).To(BeEquivalentTo(3))
	u.Expect(u.processes()).To(BeEmpty())
}

func TestSlowAServerThatCannotBeHadStopsNoOtherCell(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.useMirror()
	u.moveIn()

	u.run(3, mirroredRun+" --etcd 3.5.12")
	u.Expect(u.cell("_artifacts", "k8s-1.33_etcd-3.5.21").Status).To(Equal(report.Pass))
	u.Expect(u.cell("_artifacts", "k8s-1.33_etcd-3.5.12")).To(And(
		HaveField("Status", report.Error),
		HaveField("Problem", ContainSubstring("no checksum for etcd-v3.5.12")),
	))
}

func TestSlowKeepAndCleanAsAUserWhoIsNotRoot(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.useMirror()
	u.moveIn()
	t.Cleanup(func() { u.run(0, "watchmatrix clean") })

	run := u.run(0, "sh -c 'umask 0; "+mirroredRun+" --keep'")
	stateDir := u.stateDir()
	export := regexp.MustCompile(`export (KUBECONFIG=\S+)`).FindStringSubmatch(run.out())
	u.Expect(export).NotTo(BeNil(), run.transcript)
	u.run(0, "env "+export[1]+" watchmatrix check --resource configmaps --out checked")

	u.Expect(u.secretsIn(u.path("_artifacts"))).To(BeEmpty())
	u.Expect(u.secretsIn(stateDir)).To(And(HaveKey("kubeconfig"), HaveKey(HaveSuffix(".key")), HaveEach(fs.FileMode(0o600))))

	u.run(0, "watchmatrix clean")
	u.expectNothingLeft(stateDir)
}
