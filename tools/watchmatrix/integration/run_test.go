package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// A healthy cell with a scenario that takes no time, for tests of what goes on around the scenarios.
const (
	healthyCell   report.CellID     = "k8s-1.33_etcd-3.6"
	quickScenario report.ScenarioID = "consistent-watch/paging"
	quickRun                        = "watchmatrix run --k8s 1.33 --etcd 3.6 --focus " + string(quickScenario)
)

func TestVersionIsTheOneStampedByTheLinker(t *testing.T) {
	u := newUser(t)
	u.Expect(u.run(0, "watchmatrix version").out()).To(Equal("watchmatrix " + stampedVersion + "\n"))
	u.Expect(u.run(0, "watchmatrix --version").out()).To(Equal("watchmatrix " + stampedVersion + "\n"))
}

// servers are the paths of cached binaries, by their names.
func (u *user) servers(versions string) (paths map[string]string) {
	u.t.Helper()
	u.Expect(json.Unmarshal([]byte(u.run(0, "watchmatrix fetch --format json "+versions).out()), &paths)).To(Succeed())
	return paths
}

func TestFetchPrintsThePathsOfTheRightServers(t *testing.T) {
	u := newUser(t)
	paths := u.servers("--k8s 1.33 --etcd 3.5.12")
	u.Expect(paths).To(HaveLen(2))
	u.Expect(u.run(0, "'"+paths["kube-apiserver"]+"' --version").out()).To(HavePrefix("Kubernetes v1.33."))
	u.Expect(u.run(0, "'"+paths["etcd"]+"' --version").out()).To(HavePrefix("etcd Version: 3.5.12\n"))
}

func TestExecRunsTheUsersCommandInEachCell(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("my-tests.sh", `
		echo "cell $WATCHMATRIX_CELL on $WATCHMATRIX_BACKEND: $WATCHMATRIX_K8S, $WATCHMATRIX_ETCD, kind '$KIND_CLUSTER_NAME'"
		ls -l "$KUBECONFIG"
		"$WATCHMATRIX" check --resource configmaps --out "$WATCHMATRIX_LOG_DIR/check" || exit
		echo "last words" >&2
		[ "$WATCHMATRIX_ETCD" != 3.5.21 ] || exit 7
	`)
	u.env = append(u.env, "KUBECONFIG=/the/users/own", "KIND_CLUSTER_NAME=the-users-own")
	run := u.run(1, quickRun+" --etcd 3.5.21 --repeat 2 --exec 'sh my-tests.sh'")
	u.Expect(strings.Count(run.progress(), "backend process: ")).To(Equal(1), run.transcript)
	u.Expect(run.transcript()).NotTo(ContainSubstring("\x1b"))

	passing := u.cell("_artifacts", healthyCell)
	u.Expect(passing.Status).To(Equal(report.Pass))
	u.Expect(u.result(passing, "exec/command").Outcome).To(Equal(report.Pass))
	u.Expect(u.result(passing, quickScenario).Repeats).To(Equal(map[report.Outcome]int{report.Pass: 2}))
	u.Expect(u.text("_artifacts/logs", string(healthyCell), "exec.log")).To(And(
		HavePrefix("cell %s on process: %s, %s, kind ''\n-rw-------", healthyCell, passing.Kubernetes.Observed, passing.Etcd.Observed),
		HaveSuffix("last words\n"),
	))

	failing := u.cell("_artifacts", "k8s-1.33_etcd-3.5.21")
	u.Expect(failing.Status).To(Equal(report.Fail))
	u.Expect(u.result(failing, "exec/command")).To(And(
		HaveField("Outcome", report.Fail),
		HaveField("Expected", false),
		HaveField("Message", And(ContainSubstring("exit status 7"), ContainSubstring("last words"))),
	))
	u.Expect(u.secretsIn(u.path("_artifacts"))).To(BeEmpty())
}

// secretsIn gives the mode of each key and kubeconfig below a folder.
func (u *user) secretsIn(dir string) map[string]fs.FileMode {
	u.t.Helper()
	secret, files := regexp.MustCompile(`PRIVATE KEY|client-key-data`), os.DirFS(dir)
	modes := map[string]fs.FileMode{}
	u.Expect(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		// etcd's write-ahead log is large, and its files come and go.
		if err != nil || entry.Name() == "member" {
			return cmp.Or(err, fs.SkipDir)
		}
		if data, _ := fs.ReadFile(files, path); secret.Match(data) {
			info, err := entry.Info()
			u.Expect(err).NotTo(HaveOccurred())
			modes[path] = info.Mode()
		}
		return nil
	})).To(Succeed())
	return modes
}

func TestShardsStoreTheWholePlanAndResumeRunsOnlyWhatIsLeft(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const otherCell = "k8s-1.33_etcd-3.5.21"
	const twoCells = quickRun + " --etcd 3.5.21"
	u.run(0, twoCells+" --shard 1/2")
	shard := u.report("_artifacts")
	u.Expect(shard.Cells).To(HaveExactElements(HaveField("ID", healthyCell)))
	u.Expect(shard.Plan.Cells).To(HaveLen(2))
	u.Expect(shard.Plan.Partial).NotTo(BeEmpty())
	u.Expect(u.run(3, "watchmatrix report _artifacts --out merged").out()).To(ContainSubstring("missing"))

	u.run(0, twoCells+" --shard 3/3 --out spare")
	u.Expect(u.text("spare", "plan.json")).To(And(Not(BeEmpty()), Equal(u.text("_artifacts", "plan.json"))))

	u.Expect(u.run(2, quickRun+" --resume").progress()).To(ContainSubstring("different plan"))
	u.Expect(u.run(0, twoCells+" --resume").progress()).To(And(
		ContainSubstring(otherCell+": starting"),
		Not(ContainSubstring("%s: starting", healthyCell)),
	))
	u.Expect(u.report("_artifacts").Cells).To(HaveExactElements(shard.Cells[0], HaveField("Status", report.Pass)))
}

// failedStartRun has cells whose etcd exits at once, for tests that need a result but no server.
const failedStartRun = quickRun + " --etcd-arg=--no-such-flag"

func TestARerunReplacesOurFilesAndNoOthers(t *testing.T) {
	u := newUser(t)
	const otherCell = "k8s-1.33_etcd-3.5.21"
	u.run(3, failedStartRun+" --etcd 3.5.21")
	u.Expect(u.cell("_artifacts", otherCell).Problem).To(ContainSubstring("-no-such-flag"))
	u.write("_artifacts/notes.txt", "mine")

	u.run(3, failedStartRun+" --etcd 3.5.21 --cell "+string(healthyCell))
	u.Expect(u.report("_artifacts").Cells).To(HaveExactElements(HaveField("ID", healthyCell)))
	u.Expect(filepath.Glob(u.path("_artifacts", "*", otherCell+"*"))).To(BeEmpty())
	u.Expect(u.text("_artifacts/notes.txt")).To(Equal("mine"))

	u.write("_artifacts/report.md", "mine")
	u.Expect(u.run(2, failedStartRun).progress()).To(ContainSubstring("will not overwrite _artifacts/report.md"))
	u.Expect(u.text("_artifacts/report.md")).To(Equal("mine"))
}

// atTerminal runs a line that exits with 3, and gives all that it sent to the terminal.
func (u *user) atTerminal(line string) string {
	u.t.Helper()
	screen, terminal, err := pty.Open()
	u.Expect(err).NotTo(HaveOccurred())
	defer screen.Close()
	shown := gbytes.BufferReader(screen)
	u.run(3, fmt.Sprintf("%s >%s 2>&1", line, terminal.Name()))
	u.Expect(terminal.Close()).To(Succeed())
	u.Eventually(shown.Closed).Should(BeTrue())
	return string(shown.Contents())
}

func TestATerminalGetsLiveProgressAndColourUnlessItDeclines(t *testing.T) {
	u := newUser(t)
	live, colour := ContainSubstring("0 of 1 cells done"), MatchRegexp("\x1b\\[[0-9;]+m")
	u.Expect(u.atTerminal("env TERM=xterm NO_COLOR= " + failedStartRun)).To(And(live, colour))
	u.Expect(u.atTerminal("env TERM=xterm NO_COLOR=1 " + failedStartRun)).To(And(live, Not(colour)))
	u.Expect(u.atTerminal("env TERM=dumb " + failedStartRun)).To(And(ContainSubstring(": starting"), Not(ContainSubstring("\x1b"))))
}
