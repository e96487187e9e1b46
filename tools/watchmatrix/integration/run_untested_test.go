package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func lastLine(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return lines[len(lines)-1]
}

// everyFormat is what a command printed, and each report that it wrote.
func (u *user) everyFormat(c *command) []string {
	const dir = "_artifacts"
	return []string{c.out(), u.text(dir, "report.json"), u.text(dir, "report.md"), u.text(dir, "report.html"), u.text(dir, "junit.xml")}
}

func TestASettingThatNothingExercisesIsUntested(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", "{kubernetes: 1.33, etcd: 3.5.21, upgrade: {to: 3.6}, aggregated: strip, focus: "+string(quickScenario)+"}")
	u.Expect(u.run(0, "watchmatrix plan --matrix matrix.yaml").out()).To(MatchRegexp(`(?s)Untested: .* aggregated.*Untested: .* upgrade\.to`))

	run := u.run(0, "watchmatrix run --matrix matrix.yaml")
	u.Expect(lastLine(run.out())).To(HavePrefix("Partial run: asked for but untested: aggregated, upgrade.to"))
	u.Expect(u.everyFormat(run)).To(HaveEach(ContainSubstring("no scenario of the cell exercises this setting")))
	u.Expect(u.cell("_artifacts", "k8s-1.33_etcd-3.5.21").Untested).To(HaveLen(2))
	u.run(3, "watchmatrix report _artifacts --strict")
}

func TestWhatDoesNotApplyIsUntestedOnlyIfItWasNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// On 3.6 there is no newer etcd to go to by default.
	u.Expect(u.run(0, quickRun+",upgrade/roll* --strict").out()).To(ContainSubstring("does not apply"))
	u.Expect(lastLine(u.run(3, quickRun+",upgrade/rolling --strict").out())).To(HavePrefix("Partial run: asked for but untested: upgrade/rolling"))
}

func TestAWriteCheckThatCouldWriteNothingIsNoPass(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.12")
	c.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
		rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: reader},
		roleRef: {kind: ClusterRole, name: reader}, subjects: [{kind: User, name: reader}]}`)
	const check = "watchmatrix check --as reader --resource configmaps"
	c.Expect(lastLine(c.run(0, check+",secrets").out())).To(HavePrefix("Partial run: asked for but untested: sweep/resource secrets"))
	c.run(3, check+",secrets --strict")
	c.run(0, check+" --strict")
	c.Expect(c.run(3, check+" --write").out()).To(And(ContainSubstring("--write could write nothing"), Not(ContainSubstring("PASS"))))
	c.run(3, "watchmatrix report _artifacts")
}

func TestACommandThatSentNoRequestIsUntested(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const command = `test "$USE_EXISTING_CLUSTER" = true`
	run := u.run(0, quickRun+" --exec '"+command+"'")
	u.Expect(u.everyFormat(run)).To(HaveEach(ContainSubstring("no request")))
	u.Expect(u.everyFormat(run)[1:]).To(HaveEach(ContainSubstring("USE_EXISTING_CLUSTER")), "the reports name the command")
	u.Expect(lastLine(u.run(3, "watchmatrix report _artifacts --strict").out())).To(HavePrefix("Partial run: asked for but untested: exec/command"))

	run = u.run(0, quickRun+` --strict --exec '"$WATCHMATRIX" check --resource configmaps --out inner'`)
	u.Expect(u.everyFormat(run)).NotTo(ContainElement(ContainSubstring("no request")))
}

func TestNoKnownIssueCoversACommandThatWasNotFound(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("matrix.yaml", "{kubernetes: 1.33, etcd: 3.6, knownIssues: [{scenario: exec/command, violation: command-failed}]}")
	u.Expect(u.run(3, quickRun+" --matrix matrix.yaml --exec no-such-program").out()).To(MatchRegexp(`no-such-program: .*not found`))
}

func TestAHungCommandShowsItsOutput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.start(quickRun + ` --exec 'echo waiting for $((6 * 7)); sleep 600'`)
	u.Eventually(func() string { return u.text("_artifacts/logs", string(healthyCell), "exec.log") }).ShouldNot(BeEmpty())
	// A cell's deadline ends the command in the same way.
	u.Expect(run.process.Process.Signal(os.Interrupt)).To(Succeed())
	u.Expect(u.everyFormat(run.exits(130))).To(HaveEach(ContainSubstring("waiting for 42")))
}

func TestResumeKeepsOnlyAVerdictOnWhatIsAskedNow(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	build := func(comment string) {
		script := fmt.Sprintf("#!/bin/sh\n# %s\nexec '%s' \"$@\"\n", comment, u.servers("--etcd 3.6")["etcd"])
		u.Expect(os.WriteFile(u.path("my-etcd"), []byte(script), 0o755)).To(Succeed())
	}
	build("first")
	u.write("matrix.yaml", "{kubernetes: 1.33, etcd: 3.6, binaries: {etcd: my-etcd}}")
	const resume = quickRun + " --matrix matrix.yaml --resume"
	u.run(0, resume)

	u.run(0, resume+" --repeat 3")
	u.Expect(u.result(u.cell("_artifacts", healthyCell), quickScenario).Repeats).To(Equal(map[report.Outcome]int{report.Pass: 3}))
	u.Expect(u.run(0, resume+" --repeat 3 --backend process").progress()).NotTo(ContainSubstring("starting"))

	build("second")
	u.Expect(u.run(0, resume).progress()).To(And(ContainSubstring("binaries.etcd has changed"), ContainSubstring("starting")))
}

func TestResumeOnAnotherBackendKeepsNoVerdict(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(0, quickRun)
	// This user has no container engine.
	u.Expect(u.run(3, quickRun+" --resume --backend kind").progress()).To(ContainSubstring("it ran on the backend process"))
}

func TestThePrintedRerunKeepsTheOriginalReport(t *testing.T) {
	u := newUser(t)
	u.run(3, failedStartRun+" --etcd 3.5.21")
	before := u.text("_artifacts/report.json")
	u.run(3, u.result(u.cell("_artifacts", healthyCell), quickScenario).Rerun)
	u.Expect(u.text("_artifacts/report.json")).To(Equal(before))
	u.Expect(u.report("_artifacts/aside").Cells).To(HaveLen(1))
}

func TestPlanNamesAllThatItRefusesAtOnce(t *testing.T) {
	u := newUser(t)
	u.write("there.key", "")
	u.write("matrix.yaml", `{kubernetes: [1.33, 1.34], etcd: 3.6, etcdArgs: [--name=a, --data-dir=b],
  apiserverArgs: [--secure-port=1, --etcd-servers=x, --service-account-key-file=gone.key, --kubelet-client-key=there.key, --runtime-config=api/all=true]}`)
	said := u.run(2, "watchmatrix plan --matrix matrix.yaml").progress()
	for _, refused := range []string{"--name", "--data-dir", "--secure-port", "--etcd-servers", "gone.key"} {
		u.Expect(strings.Count(said, refused)).To(Equal(1), "%s in %s", refused, said)
	}
	u.Expect(said).NotTo(Or(ContainSubstring("there.key"), ContainSubstring("--runtime-config")))
}
