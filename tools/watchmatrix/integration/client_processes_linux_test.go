//go:build slow

package integration

import (
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestSlowClientGoPassesInJSONAndProtobuf(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"-protobuf=false", "-protobuf"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.build("informer", informerSource)
			u.run(0, "watchmatrix client --k8s 1.33 --suite client --apiserver-arg=--feature-gates=WatchList=true --strict -- ./informer "+flag)
			u.Expect(u.report(defaultOutName).Cells[0].Results).To(And(HaveLen(14),
				HaveEach(And(HaveField("Outcome", report.Pass), HaveField("Belief", report.BeliefFromEvents)))))
		})
	}
}

// stubborn ignores SIGTERM, and leaves children in its group and outside it.
const stubborn = `trap '' TERM; sleep 900 & setsid sleep 900 & (setsid sh -c 'trap "" TERM; sleep 900' &); `

func TestSlowClientsThatForkFloodOrHangLoseNoResultAndLeaveNoProcess(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.build("informer", informerSource)
	u.write("m.yaml", `
kubernetes: 1.33
etcd: 3.6
focus: client/close
clients:
  - name: stubborn
    run: |
      `+stubborn+`yes | head -c 1G; yes | tr -d '\n' >&2 & ./informer
  - {name: absent, run: no-such-program}
  - name: mute
    run: ./informer | grep --line-buffered -v DELETED
    knownIssues: {scenario: client/close, violation: wrong-belief}
`)
	out := u.run(3, "watchmatrix run --matrix m.yaml").out()
	u.Expect(out).To(MatchRegexp(`stubborn +absent +mute\nclient/close +PASS +ERROR +FAIL wrong-belief \(known\)\n`))
	u.Expect(out).To(ContainSubstring("the program was not found"))
	u.Expect(u.processes()).To(BeEmpty())
}

func TestSlowAClientDoesNotOutliveItsRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("stubborn.sh", stubborn+"wait")
	running := func() (sleepers int, worker process) {
		for _, p := range u.processes() {
			if p.role() == "sleep" {
				sleepers++
			} else if p.role() == "worker" {
				worker = p
			}
		}
		return sleepers, worker
	}
	for status, end := range map[int]func(*command, process) error{
		130: func(c *command, _ process) error { return c.process.Process.Signal(syscall.SIGINT) },
		3:   func(_ *command, worker process) error { return syscall.Kill(worker.pid, syscall.SIGKILL) },
	} {
		run := u.start("watchmatrix client --k8s 1.33 --suite client -- sh stubborn.sh")
		u.Eventually(func() int { sleepers, _ := running(); return sleepers }).Should(Equal(6))
		_, worker := running()
		u.Expect(end(run, worker)).To(Succeed())
		run.exits(status)
		u.Expect(u.processes()).To(BeEmpty())
	}
}
