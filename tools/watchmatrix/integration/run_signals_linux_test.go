//go:build slow

package integration

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// waitingScenario waits for etcd's periodic progress, so an interval of a minute holds a cell in mid-scenario.
const (
	waitingScenario report.ScenarioID = "storage/progress-notify"
	waitingRun                        = quickRun + "," + string(waitingScenario) + " --progress-notify 1m"
)

// reach waits until a cell has come to a scenario.
func (c *command) reach(cell report.CellID, scenario report.ScenarioID) *command {
	c.user.t.Helper()
	c.user.Eventually(func() string {
		select {
		case <-c.exited:
			StopTrying("the run ended early:\n" + c.transcript()).Now()
		default:
		}
		return c.user.text("_artifacts/logs", string(cell), "worker.log")
	}).Should(ContainSubstring(string(scenario)))
	return c
}

// processOf gives the user's one process in that role.
func (u *user) processOf(role string) (found process) {
	u.t.Helper()
	u.Eventually(u.processes).Should(ContainElement(Satisfy(func(p process) bool { return p.role() == role }), &found))
	return found
}

func (u *user) signal(pid int, signal syscall.Signal) {
	u.t.Helper()
	u.Expect(syscall.Kill(pid, signal)).To(Succeed())
}

// stateDir is where the user's one running cluster has its keys and data.
func (u *user) stateDir() string {
	u.t.Helper()
	dir := stateDirOf(u.processOf("etcd"))
	u.Expect(dir).To(BeADirectory())
	return dir
}

func stateDirOf(etcd process) string {
	return regexp.MustCompile(`/[^=]*/clusters/watchmatrix-[^/ ]+`).FindString(strings.Join(etcd.args, " "))
}

func (u *user) expectNothingLeft(stateDir string) {
	u.t.Helper()
	defer func() { // a test that fails leaves nothing either
		for _, p := range u.processes() {
			_ = syscall.Kill(p.pid, syscall.SIGKILL)
		}
		_ = os.RemoveAll(stateDir)
	}()
	u.Eventually(u.processes, "30s").Should(BeEmpty())
	u.Expect(stateDir).NotTo(BeAnExistingFile())
}

// expectCutShort checks a cell that ended between its quick scenario and the end of its waiting one.
func (u *user) expectCutShort(cell report.Cell, problem string) {
	u.t.Helper()
	u.Expect(cell.Status).To(Equal(report.Error))
	u.Expect(cell.Problem).To(MatchRegexp(problem))
	u.Expect(u.result(cell, quickScenario).Outcome).To(Equal(report.Pass))
	u.Expect(u.result(cell, waitingScenario)).To(And(HaveField("Outcome", report.Error), HaveField("Expected", false)))
}

func TestSlowASignalInMidScenario(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		role    string
		signal  syscall.Signal
		status  int
		problem string
	}{
		"SIGTERM to the run":  {"watchmatrix", syscall.SIGTERM, 130, "interrupted"},
		"SIGTERM to a worker": {"worker", syscall.SIGTERM, 3, "the worker was stopped"},
		"kill -9 of a worker": {"worker", syscall.SIGKILL, 3, `the worker died \(signal: killed\)`},
		"etcd dies":           {"etcd", syscall.SIGKILL, 3, `^etcd died (?s:.*)etcd\.log`},
		"the API server dies": {"kube-apiserver", syscall.SIGKILL, 3, `^kube-apiserver died (?s:.*)kube-apiserver\.log`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			run := u.start(waitingRun).reach(healthyCell, waitingScenario)
			stateDir := u.stateDir()
			u.signal(u.processOf(test.role).pid, test.signal)

			u.Expect(run.exits(test.status).out()).To(MatchRegexp(strings.TrimPrefix(test.problem, "^")))
			u.expectCutShort(u.cell("_artifacts", healthyCell), test.problem)
			u.expectNothingLeft(stateDir)
			u.run(0, quickRun)
		})
	}
}

// A server that ends cuts off watches and refuses writes, which is just what a faulty one does.
func TestSlowAServerThatEndsUnderTrafficFailsNoScenario(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"etcd", "kube-apiserver"} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			t.Run(role+" "+signal.String(), func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				run := u.start(quickRun+",consistent-watch/from-list --repeat 1000").reach(healthyCell, quickScenario)
				u.signal(u.processOf(role).pid, signal)

				run.exits(3)
				u.Expect(u.cell("_artifacts", healthyCell)).To(And(
					HaveField("Problem", HavePrefix(role+" died")),
					HaveField("Results", HaveEach(HaveField("Repeats", Not(HaveKey(report.Fail))))),
				))
			})
		}
	}
}

func TestSlowAWorkerThatHangsIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.start(waitingRun)
	stateDir := u.stateDir()
	u.signal(u.processOf("worker").pid, syscall.SIGSTOP)
	u.signal(run.process.Process.Pid, syscall.SIGTERM)

	run.exits(130)
	u.expectNothingLeft(stateDir)
}

// Of twoCells, the first is done at once and the second comes to the waiting scenario.
const (
	slowCell report.CellID = "k8s-1.33_etcd-3.6_slow"
	twoCells               = `
kubernetes: 1.33
etcd: 3.6
focus: ` + string(quickScenario) + `
include:
  - {name: slow, kubernetes: 1.33, etcd: 3.6, progressNotify: 1m, focus: [` + string(quickScenario+", "+waitingScenario) + `]}
`
)

func (u *user) startTwoCellsAndLetOneFinish() *command {
	u.t.Helper()
	u.write("matrix.yaml", twoCells)
	return u.start("watchmatrix run --matrix matrix.yaml --parallel 1").reach(slowCell, waitingScenario)
}

func TestSlowCtrlCKeepsTheFinishedResults(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.startTwoCellsAndLetOneFinish()
	stateDir := u.stateDir()
	u.signal(-run.process.Process.Pid, syscall.SIGINT) // a terminal signals the whole group

	run.exits(130)
	u.Expect(u.cell("_artifacts", healthyCell).Status).To(Equal(report.Pass))
	u.expectCutShort(u.cell("_artifacts", slowCell), "^the run was interrupted$")
	u.expectNothingLeft(stateDir)
}

func TestSlowKillOfTheParentLeavesNoServerAndWholeResults(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.startTwoCellsAndLetOneFinish()
	stateDir := u.stateDir()
	u.signal(run.process.Process.Pid, syscall.SIGKILL)

	u.expectNothingLeft(stateDir)
	u.run(3, "watchmatrix report _artifacts --out merged")
	u.Expect(u.cell("merged", healthyCell).Status).To(Equal(report.Pass))
	u.Expect(u.cell("merged", slowCell).Status).To(Equal(report.Missing))
	u.run(0, quickRun)
}

// While the scenario has etcd's leader paused, it also holds all of that member's traffic.
func TestSlowNothingIsLeftOfAPauseAndAPartition(t *testing.T) {
	for name, end := range map[string]func(*user, *command){
		"Ctrl-C":                func(u *user, run *command) { u.signal(-run.process.Process.Pid, syscall.SIGINT); run.exits(130) },
		"kill -9 of the run":    func(u *user, run *command) { u.signal(run.process.Process.Pid, syscall.SIGKILL) },
		"kill -9 of its worker": func(u *user, run *command) { u.signal(u.processOf("worker").pid, syscall.SIGKILL); run.exits(3) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.ownCache()
			run := u.start("watchmatrix run --k8s 1.33 --etcd 3.6 --focus robustness/paused-leader --repeat 100")
			var paused process
			u.Eventually(u.processes).Should(ContainElement(Satisfy(process.isStopped), &paused), run.transcript)
			stateDir := stateDirOf(paused)
			u.Expect(stateDir).To(BeADirectory())
			end(u, run)

			u.expectNothingLeft(stateDir)
			u.Expect(u.run(0, "watchmatrix clean").out()).To(Equal("nothing to remove\n"))
		})
	}
}

func TestSlowCtrlCWhileServersStartLeavesTheRestMissing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.start(quickRun + " --etcd 3.5.21 --parallel 1")
	stateDir := u.stateDir()
	u.signal(-run.process.Process.Pid, syscall.SIGINT)

	run.exits(130)
	u.Expect(u.report("_artifacts").Cells).To(HaveExactElements(HaveField("Status", report.Error), HaveField("Status", report.Missing)))
	u.expectNothingLeft(stateDir)
}

// Nothing of endlessRun ends by itself: its command sleeps, and servers started under --keep outlive their worker.
const endlessRun = quickRun + " --keep --exec 'sleep 600 & wait'"

func TestSlowAWorkerTearsDownWhenItsParentIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.start(endlessRun)
	u.processOf("sleep")
	stateDir := u.stateDir()
	u.Expect(u.run(2, quickRun).progress()).To(ContainSubstring("another run is writing"))

	u.signal(run.process.Process.Pid, syscall.SIGKILL)
	u.expectNothingLeft(stateDir)
}

func TestSlowTheUsersCommandEndsWithItsWorker(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"stopped": syscall.SIGTERM, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			run := u.start(endlessRun)
			u.processOf("sleep")
			stateDir := u.stateDir()
			u.signal(u.processOf("worker").pid, signal)

			run.exits(3)
			u.Expect(u.result(u.cell("_artifacts", healthyCell), "exec/command").Outcome).To(Equal(report.Error))
			u.expectNothingLeft(stateDir)
		})
	}
}

func TestSlowACellThatHangsOrCannotStartStopsNoOther(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", `
kubernetes: 1.33
etcd: 3.6
focus: `+string(quickScenario)+`
include:
  - {name: bad flag, kubernetes: 1.33, etcd: 3.6, apiserverArgs: --no-such-flag}
`)
	u.run(3, "watchmatrix run --matrix matrix.yaml --parallel 1")
	u.Expect(u.cell("_artifacts", healthyCell).Status).To(Equal(report.Pass))
	broken := u.cell("_artifacts", healthyCell+"_bad-flag")
	u.Expect(broken.Problem).To(ContainSubstring("unknown flag: --no-such-flag"))
	u.Expect(broken.Results).To(HaveExactElements(HaveField("Outcome", report.Error)))

	u.Expect(u.run(3, "watchmatrix run --matrix matrix.yaml --resume").progress()).To(And(
		ContainSubstring("_bad-flag: starting"),
		Not(ContainSubstring("%s: starting", healthyCell)),
	))

	u.run(3, waitingRun+" --cell-timeout 2s")
	u.Expect(u.cell("_artifacts", healthyCell).Problem).To(ContainSubstring("did not finish within 2s"))
	u.Expect(u.processes()).To(BeEmpty())
}
