//go:build slow

package integration

import (
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// The other servers go on, and a later fault may start the dead one again.
func TestSlowACrashAmongRandomFaultsIsAnError(t *testing.T) {
	u := newUser(t)
	run := u.start("watchmatrix run --k8s 1.36 --etcd 3.6 --focus robustness/random --seed 1")
	// A paused server is one that no fault is about to start again.
	var paused []process
	u.Eventually(u.processes).Should(ContainElement(Satisfy(process.isStopped), &paused), run.transcript)

	u.signal(paused[0].pid, syscall.SIGKILL)

	run.exits(3)
	u.Expect(u.report("_artifacts").Cells[0].Results).To(ContainElement(And(
		HaveField("Outcome", report.Error), HaveField("Message", ContainSubstring("died (signal: killed)")),
	)), run.transcript())
}
