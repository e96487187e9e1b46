//go:build external

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const (
	kindCell report.CellID = "k8s-1.36_etcd-3.6"
	onKind                 = "watchmatrix run --backend kind --focus " + string(quickScenario)
	kindRun                = onKind + " --k8s 1.36 --etcd 3.6"
)

// newKindUser has the Podman of tools/with-podman.sh, and must leave it empty. So these tests run one at a time.
func newKindUser(t testing.TB) *user {
	if os.Getenv("WATCHMATRIX_OWN_PODMAN") == "" {
		t.Fatal("this needs an engine of its own: run it with make test-kind or make bench-kind")
	}
	u := newUser(t)
	u.SetDefaultEventuallyTimeout(4 * hangTimeout)
	u.ownCache()
	u.env = append(u.env, "KIND_EXPERIMENTAL_PROVIDER=podman")
	t.Cleanup(func() {
		containers, volumes := u.podman("ps --all --quiet"), u.podman("volume ls --quiet")
		u.podman("rm --all --force --time=0")
		u.podman("volume rm --all --force")
		u.Expect(containers+volumes).To(BeEmpty(), "containers or volumes were left behind")
		u.Expect(u.run(0, "watchmatrix clean").out()).To(Equal("nothing to remove\n"))
	})
	return u
}

func (u *user) podman(args string) string {
	u.t.Helper()
	return strings.TrimSpace(u.run(0, "podman "+args).out())
}

// outcomes are what must not depend on the backend.
func outcomes(cell report.Cell) map[report.ScenarioID]string {
	byScenario := map[report.ScenarioID]string{}
	for _, result := range cell.Results {
		byScenario[result.Scenario] = string(result.Outcome) + " " + string(result.Violation)
	}
	return byScenario
}

// TestOnKindOutcomesAreThoseOfProcesses runs the cells that WATCHMATRIX_TEST_CELLS selects, or two.
func TestOnKindOutcomesAreThoseOfProcesses(t *testing.T) {
	u := newKindUser(t)
	u.SetDefaultEventuallyTimeout(time.Hour)
	const run = "watchmatrix run ${WATCHMATRIX_TEST_CELLS:---k8s 1.36 --etcd 3.5.12,3.6}"
	u.write("kubeconfig", "the user's own")
	u.env = append(u.env, "KUBECONFIG="+u.path("kubeconfig"))

	started := time.Now()
	auto := u.run(0, run+" --out kind")
	t.Logf("on kind, in %s:\n%s", time.Since(started).Round(time.Second), auto.transcript())
	u.run(0, run+" --out process --backend process")

	u.Expect(auto.progress()).To(ContainSubstring("backend kind: podman answers and has the images"))
	u.Expect(u.text("kubeconfig")).To(Equal("the user's own"))
	u.Expect(u.report("kind").Cells).NotTo(BeEmpty())
	for _, cell := range u.report("kind").Cells {
		twin := u.cell("process", cell.ID)
		u.Expect(cell.Backend).To(Equal("kind"))
		u.Expect(outcomes(cell)).To(Equal(outcomes(twin)), string(cell.ID))
		u.Expect(cell.Gates).To(Equal(twin.Gates))
		u.Expect(cell.Kubernetes.Image).To(HaveSuffix(":v" + twin.Kubernetes.Observed))
		u.Expect(cell.Kubernetes.Digest).To(HavePrefix("sha256:"))
		u.Expect(cell.Etcd.Observed).To(Equal(twin.Etcd.Observed))
		u.Expect(u.text("kind/logs", string(cell.ID), "etcd.log")).To(ContainSubstring(cell.Etcd.Observed))
	}
}

// The image is copied from the engine into the node, as a published one is.
func TestOnKindAnotherEtcdThanAskedForIsAnError(t *testing.T) {
	u := newKindUser(t)
	u.run(0, "tar -cf etcd.tar -C '"+filepath.Dir(u.servers("--etcd 3.5.12")["etcd"])+"' etcd")
	u.podman("import --quiet --change 'ENV PATH=/' etcd.tar localhost/mine/etcd:3.5.21")
	u.write("matrix.yaml", "{kubernetes: 1.36, etcd: 3.5.21, images: {etcd: 'localhost/mine/etcd:3.5.21'}}")

	u.run(3, onKind+" --matrix matrix.yaml")

	u.Expect(u.report("_artifacts").Cells).To(ConsistOf(And(
		HaveField("Status", report.Error), HaveField("Problem", ContainSubstring("asked for etcd 3.5.21, but 3.5.12 runs")))))
}

func TestOnKindCtrlCDuringACreateLeavesNothing(t *testing.T) {
	for moment, sign := range map[string]string{
		"as the volume is made": "podman volume ls --quiet",
		"while kubeadm runs":    `sh -c 'podman exec "$(podman ps --quiet)" pgrep kubelet || true'`,
	} {
		t.Run(moment, func(t *testing.T) {
			u := newKindUser(t)
			run := u.start(kindRun)
			u.Eventually(func() string { return u.run(0, sign).out() }).ShouldNot(BeEmpty(), run.transcript)
			u.Expect(syscall.Kill(-run.process.Process.Pid, syscall.SIGINT)).To(Succeed())
			run.exits(130)
		})
	}
}

func TestOnKindNodeImageThatIsMissingOrNoNode(t *testing.T) {
	for image, want := range map[string]string{
		"localhost/mine/missing:1": "does not have the image localhost/mine/missing:1",
		"localhost/mine/empty:1":   "creating the kind cluster",
	} {
		t.Run(filepath.Base(image), func(t *testing.T) {
			u := newKindUser(t)
			u.write("matrix.yaml", "{kubernetes: 1.36, etcd: 3.6, images: {node: '"+image+"', etcd: 'localhost/mine/empty:1'}}")
			u.run(0, "tar -cf empty.tar matrix.yaml")
			u.podman("import --quiet empty.tar localhost/mine/empty:1")

			u.run(3, onKind+" --matrix matrix.yaml")

			u.Expect(u.report("_artifacts").Cells).To(ConsistOf(HaveField("Problem", ContainSubstring(want))))
		})
	}
}

func TestOnKindServerThatCannotStartSaysWhy(t *testing.T) {
	u := newKindUser(t)

	u.run(3, kindRun+" --etcd-arg=--banana")

	cell := u.report("_artifacts").Cells[0]
	u.Expect(cell.Problem).To(MatchRegexp(`(?s)etcd keeps crashing.*not defined: -banana.*the node's logs are in`))
	u.Expect(filepath.Glob(u.path("_artifacts/logs", string(cell.ID), "kind/*/kubelet.log"))).To(HaveLen(1))
}

func TestOnKindServerThatDiesIsNamedThoughTheKubeletRestartsIt(t *testing.T) {
	u := newKindUser(t)
	u.write("kill.sh", `podman exec "$KIND_CLUSTER_NAME-control-plane" sh -c 'kill -KILL "$(pidof etcd)"' && sleep 600`)

	u.run(3, kindRun+" --exec 'sh kill.sh'")

	u.Expect(u.cell("_artifacts", kindCell).Problem).To(ContainSubstring("etcd died"))
}

func TestOnKindRandomFaultsAreThoseThatOneNodeAllows(t *testing.T) {
	u := newKindUser(t)

	run := u.run(0, "watchmatrix run --backend kind --k8s 1.36 --etcd 3.6 --suite robustness --seed 1")

	cell := u.cell("_artifacts", kindCell)
	u.Expect(u.result(cell, "robustness/failover")).To(And(HaveField("Outcome", report.Skip), HaveField("Message", ContainSubstring("three etcd members"))))
	u.Expect(u.result(cell, "robustness/random")).To(And(
		HaveField("Outcome", report.Pass),
		HaveField("Notes", ContainElement(And(
			HavePrefix("not injected: failover, delaying an API server's traffic, partitioning a member"),
			Not(MatchRegexp("killing|pausing|cutting|compaction|defragmentation|slow")),
		))),
	), run.transcript())
	t.Log(run.out())
}

// The kubelet starts the server again, and the history shows nothing wrong.
func TestOnKindACrashAmongRandomFaultsIsAnError(t *testing.T) {
	u := newKindUser(t)
	run := u.start("watchmatrix run --backend kind --k8s 1.36 --etcd 3.6 --focus robustness/random --seed 1")
	// A paused server is one that no fault is about to start again.
	u.Eventually(func() string {
		return u.run(0, `sh -c 'podman exec "$(podman ps --quiet)" pkill -KILL --echo --runstates T || true'`).out()
	}).ShouldNot(BeEmpty(), run.transcript)

	run.exits(3)

	u.Expect(u.result(u.cell("_artifacts", kindCell), "robustness/random")).To(And(
		HaveField("Outcome", report.Error), HaveField("Message", MatchRegexp("^(etcd|kube-apiserver) died")),
	), run.transcript())
}

// The user's cleanup checks that nothing is left.
func TestOnKindKillDuringAPauseLeavesNothing(t *testing.T) {
	u := newKindUser(t)
	run := u.start("watchmatrix run --backend kind --k8s 1.36 --etcd 3.6 --focus robustness/random --seed 1 --duration 5m")
	u.Eventually(func() string {
		return u.run(0, `sh -c 'podman exec "$(podman ps --quiet)" pgrep --runstates T || true'`).out()
	}).ShouldNot(BeEmpty(), run.transcript)

	u.Expect(run.process.Process.Kill()).To(Succeed())

	u.Eventually(func() string { return u.podman("ps --all --quiet") + u.podman("volume ls --quiet") }).Should(BeEmpty())
	var cleaned string
	u.Eventually(func() string { cleaned = u.run(0, "watchmatrix clean").out(); return cleaned }).ShouldNot(ContainSubstring("a live run"))
	u.Expect(cleaned).To(Equal("nothing to remove\n"))
}

func TestOnKindSettingsReachTheServersAndCleanRemovesOnlyOurs(t *testing.T) {
	u := newKindUser(t)
	node := strings.Fields(u.podman("images --format '{{.Repository}}:{{.Tag}}' localhost/watchmatrix/node"))[0]
	foreign := u.podman("create --label io.x-k8s.kind.cluster=watchmatrix-not-ours " + node)

	u.run(0, kindRun+" --keep --progress-notify 2s --etcd-arg=--snapshot-count=777 --apiserver-arg=--feature-gates=WatchList=false")

	u.Expect(u.report("_artifacts").Cells).To(ConsistOf(HaveField("Gates", HaveKeyWithValue("WatchList", false))))
	u.Expect(u.podman("exec " + u.podman("ps --quiet") + " ps -ww -C etcd -o args=")).To(And(
		ContainSubstring(" --watch-progress-notify-interval=2s"), ContainSubstring(" --snapshot-count=777")))
	// A published node has no shield of its own.
	u.Expect(u.podman("exec " + u.podman("ps --quiet") + " findmnt --output SOURCE /proc/sys/kernel/panic_on_oops")).To(ContainSubstring("/watchmatrix-panic_on_oops"))
	u.Expect(u.run(0, "watchmatrix doctor --k8s 1.36").out()).To(MatchRegexp(`(?s)auto takes kind.*engine +podman \d.*cgroups +v.*clusters +1 `))

	u.Expect(u.run(0, "watchmatrix clean").out()).To(HavePrefix("removed watchmatrix-"))
	u.Expect(u.podman("ps --all --quiet --no-trunc")).To(Equal(foreign))
	u.podman("rm " + foreign)
}
