package integration

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const (
	testWidgets = "watchmatrix client --apply example/crd.yaml --sample example/widget.yaml "
	aWidget     = "{apiVersion: example.watchmatrix.test/v1, kind: Widget, metadata: {name: a}, spec: "
)

// newControllerUser has the example controllers, their CRD, and a workload that they answer with four writes.
func newControllerUser(t testing.TB) *user {
	u := newUser(t)
	u.build("controller", "../../../e2e/examples/controllers/controller-runtime")
	u.Expect(os.CopyFS(u.path("example"), os.DirFS("../../../e2e/examples/clients/controller-runtime"))).To(Succeed())
	u.Expect(os.Mkdir(u.path("steps"), 0o755)).To(Succeed())
	for name, color := range map[string]string{"1-create.yaml": "red", "2-paint.yaml": "green", "3-paint.yaml": "blue"} {
		u.write("steps/"+name, aWidget+"{color: "+color+"}}")
	}
	return u
}

func TestAControllerThatReliesOnOwnerReferencesPasses(t *testing.T) {
	t.Parallel()
	u := newControllerUser(t)

	u.run(0, testWidgets+"--strict --suite controller --workload steps -- ./controller -fixed stamps-time")

	u.Expect(u.report(defaultOutName).Cells[0].Results).To(And(HaveLen(6), HaveEach(And(
		HaveField("Outcome", report.Pass),
		HaveField("Notes", ContainElements(HavePrefix("with no fault, the program makes 4 writes in 5 steps"), MatchRegexp(`^tried \d+ of \d+ points`))),
	))))
}

func TestADivergenceShowsItsPointAndItsRerunLineTriesOnlyThat(t *testing.T) {
	t.Parallel()
	u := newControllerUser(t)

	run := u.run(1, testWidgets+"--focus controller/missed-change -- ./controller deletes-on-not-found")

	for _, text := range []string{"diverged", "step 3 (delete what the steps made): it is down", "+ ConfigMap sample", "watch widgets", "| ", "--point 3-down"} {
		u.Expect(run.out()).To(ContainSubstring(text))
	}
	u.run(1, u.report(defaultOutName).Cells[0].Results[0].Rerun)
	u.Expect(u.report(filepath.Join(defaultOutName, resultfile.AsideDir)).Cells[0].Results).To(ConsistOf(And(
		HaveField("Point", "3-down"), HaveField("Notes", ContainElement("tried 1 of 4 points")))))
}

func TestAControllerThatNeverStopsWritingFails(t *testing.T) {
	t.Parallel()
	u := newControllerUser(t)
	u.Expect(u.run(1, testWidgets+"--focus controller/write-error -- ./controller stamps-time").out()).To(ContainSubstring("never-settles"))
}

func TestTheControllerSuiteDoesNotApplyToAProgramThatOnlyWatches(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.build("informer", informerSource)

	u.run(0, "watchmatrix client --strict --focus 'client/close,controller/*' -- ./informer")

	u.Expect(u.report(defaultOutName).Cells[0].Results[1:]).To(And(HaveLen(6), HaveEach(HaveField("Inapplicable", true))))
}

func TestAControllerThatCannotBeJudgedIsAnError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ secondStep, program, message string }{
		"the server refuses a step": {"{colour: red}}", "exec ./controller -fixed stamps-time", `step 2 \(2-paint.yaml\).*unknown field \\"spec.colour\\"`},
		"a step deletes nothing": {
			"{color: green}}\n---\n{apiVersion: kuttl.dev/v1beta1, kind: TestStep, delete: [{apiVersion: v1, kind: Secret, name: typo}]}",
			"exec ./controller -fixed stamps-time", `step 2 \(2-paint.yaml\).*deleting the Secret "typo".*404`,
		},
		"its runs disagree": {
			"{color: green}}", `case $WATCHMATRIX_NAMESPACE in *[02468]) exec ./controller trusts-cache; esac; exec ./controller deletes-on-not-found`,
			`(?s)cannot be judged: after step \d.*two runs with no fault leave different objects.*ConfigMap`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newControllerUser(t)
			u.write("steps/2-paint.yaml", aWidget+c.secondStep)
			u.write("program.sh", c.program)

			u.run(3, testWidgets+"--focus controller/write-error --workload steps -- sh program.sh")

			u.Expect(u.report(defaultOutName).Cells[0].Results).To(ConsistOf(And(
				HaveField("Outcome", report.Error), HaveField("Message", MatchRegexp(c.message)))))
			u.Expect(filepath.Glob(u.path(defaultOutName, "logs/*/client-write-error*"))).To(BeEmpty(), "no fault is tried")
		})
	}
}

func TestASecretThatTheServerRefusesIsNotQuoted(t *testing.T) {
	t.Parallel()
	u := newControllerUser(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}"
	u.write("steps/2-paint.yaml", secret+"}")
	u.write("steps/3-paint.yaml", secret+", immutible: true}")

	run := u.run(3, testWidgets+"--focus controller/write-error --workload steps -- ./controller -fixed stamps-time")

	u.Expect(run.transcript() + u.text(defaultOutName, "report.json")).To(And(ContainSubstring("immutible"), Not(MatchRegexp("hunter2|aHVudGVyMg"))))
}
