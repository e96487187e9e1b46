package kind

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	kinderrors "sigs.k8s.io/kind/pkg/errors"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

func TestFailedCommandIsToldWithoutItsArgumentsOrStack(t *testing.T) {
	g := NewWithT(t)
	failure := func(command, output string) error {
		failed := &kindexec.RunError{Command: strings.Fields(command), Output: []byte(output), Inner: errors.New("exit status 1")}
		return explain(kinderrors.Wrap(failed, "failed to init node"))
	}

	g.Expect(failure("podman exec node kubeadm", "I1225 debug\nerror: error execution phase wait: timed out\n"+strings.Repeat("main.main\n", 20))).To(MatchError(
		"failed to init node: podman exec failed (exit status 1)\nthe end of its output:\n  error: error execution phase wait: timed out"))
	g.Expect(failure("docker run -e HTTP_PROXY=me:sesame@proxy", "Bind for 127.0.0.1:20000 failed: port is already allocated")).To(And(
		MatchError(child.ErrPortTaken), Not(MatchError(ContainSubstring("sesame")))))
}

func TestStartIsGivenUpOnlyWhenItIsHopeless(t *testing.T) {
	g := NewWithT(t)
	complaint := func(s server, reason string) string {
		return `"Error syncing pod, skipping" err="failed with ` + reason + `" pod="kube-system/` + string(s) + `-node"` + "\n"
	}
	noImage := complaint(etcdServer, "ErrImageNeverPull")

	g.Expect(diagnose(noImage + complaint("kube-scheduler", "CrashLoopBackOff"))).To(BeEmpty())
	g.Expect(diagnose(complaint(apiServer, "CrashLoopBackOff") + complaint(etcdServer, "CrashLoopBackOff"))).To(Equal(etcdServer))
	g.Expect(diagnose(strings.Repeat(noImage, maxStartErrors+1))).Error().To(MatchError(MatchRegexp("cannot start etcd: .*ErrImageNeverPull")))
	g.Expect(diagnose(strings.Repeat(`"command failed" err="cgroups"`+"\n", 20))).Error().To(MatchError(MatchRegexp("keeps exiting: .*cgroups")))

	slowImport, backingOff := strings.Repeat(noImage, 10), complaint(apiServer, "CrashLoopBackOff")
	g.Expect(diagnose(sinceImport(slowImport+noImage+backingOff, slowImport))).To(BeEmpty())
	g.Expect(diagnose(sinceImport(slowImport+complaint(etcdServer, "CrashLoopBackOff"), slowImport))).To(Equal(etcdServer))
	g.Expect(diagnose(sinceImport(backingOff, ""))).To(Equal(apiServer))
}
