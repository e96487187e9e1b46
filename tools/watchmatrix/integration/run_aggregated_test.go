//go:build slow

package integration

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const (
	aggregatedResource = "notes.aggregated.watchmatrix.test"
	exampleCommand     = "watchmatrix run --backend process --etcd 3.5.21 --focus watchlist/fallback"
)

// newServerAuthor has the example's script and its server at hand, and a 1.36 to run them on.
func newServerAuthor(t *testing.T) *user {
	u := newUser(t)
	for _, step := range [][]string{
		{"go", "build", "-buildvcs=false", "-ldflags", "-s -w", "-o", u.path("server"), "../../../e2e/internal/aggregated/server"},
		{program(), "fetch", "--k8s", "1.36", "--etcd", "3.5.21"},
	} {
		output, err := exec.CommandContext(t.Context(), step[0], step[1:]...).CombinedOutput()
		u.Expect(err).NotTo(HaveOccurred(), "%s", output)
	}
	script, err := filepath.Abs("../../../e2e/examples/aggregated/test.sh")
	u.Expect(err).NotTo(HaveOccurred())
	u.Expect(os.Symlink(script, u.path("test.sh"))).To(Succeed())
	return u
}

func TestSlowTheExampleChecksAnAggregatedServerInEachCell(t *testing.T) {
	t.Parallel()
	u := newServerAuthor(t)
	const old, current = "k8s-1.33_etcd-3.5.21", "k8s-1.36_etcd-3.5.21"
	checked := func(out, cell string) []report.Result {
		return u.report(filepath.Join(out, "logs", cell, "check")).Cells[0].Results
	}

	u.run(1, exampleCommand+" --k8s 1.33,1.36 --out forward --exec './test.sh ./server --mode=forward'")
	u.Expect(failures(u.cell("forward", old))).To(Equal(map[report.ScenarioID]report.Violation{"exec/command": "command-failed"}))
	u.Expect(checked("forward", old)).To(ContainElement(And(
		HaveField("CauseID", BeEquivalentTo("aggregated-forwards")),
		HaveField("Message", ContainSubstring("422")),
		HaveField("Remedy", ContainSubstring("WatchList=false")),
	)))
	u.Expect(u.cell("forward", current).Status).To(Equal(report.Pass))
	u.Expect(checked("forward", current)).To(ContainElement(And(
		HaveField("Scenario", BeEquivalentTo("watchlist/stream")), HaveField("WatchList", report.Streamed),
	)))

	u.run(0, exampleCommand+" --k8s 1.33 --out fixed --exec './test.sh ./server --mode=gate-off'")

	u.run(1, exampleCommand+" --k8s 1.33 --out broken --exec './test.sh ./server --mode=banana'")
	u.Expect(u.text("broken", "logs", old, "exec.log")).To(ContainSubstring("want forward, strip or gate-off"))
}

func TestSlowReadOnlyCheckNamesTheServerThatStripsAndNoOther(t *testing.T) {
	t.Parallel()
	u := newServerAuthor(t)
	var cell matrix.Cell
	u.Expect(matrix.Default()).To(ContainElement(HaveField("ID()", BeEquivalentTo("k8s-1.36_etcd-3.5.21")), &cell))
	host, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process})
	u.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { u.Expect(host.Stop(context.Background())).To(Succeed()) })
	u.env = append(u.env, "KUBECONFIG="+host.Kubeconfig())
	checkBeside := func(mode string, status int) *command {
		server := u.start(`./server --kubeconfig="$KUBECONFIG" --ready-file=ready --mode=` + mode)
		u.Eventually(u.path("ready")).Should(BeARegularFile(), server.transcript)
		check := u.run(status, "watchmatrix check --out "+mode)
		u.Expect(server.process.Process.Signal(syscall.SIGTERM)).To(Succeed())
		server.exits(0)
		return check
	}

	check := checkBeside("strip", 1)
	u.Expect(check.out()).To(And(ContainSubstring(aggregatedResource), ContainSubstring("WatchList=false")))
	results := u.report("strip").Cells[0].Results
	var notPassed []report.Result
	u.Expect(results).To(ContainElement(HaveField("Outcome", Not(Equal(report.Pass))), &notPassed))
	u.Expect(notPassed).To(HaveExactElements(And(
		HaveField("Outcome", report.Fail),
		HaveField("Resource", aggregatedResource),
		HaveField("APIService", "v1.aggregated.watchmatrix.test"),
		HaveField("CauseID", BeEquivalentTo("aggregated-no-marker")),
	)))
	// The host's own copy of the very same objects is healthy.
	u.Expect(results).To(ContainElement(And(
		HaveField("Resource", "storednotes.backing.watchmatrix.test"), HaveField("WatchList", report.Streamed),
	)))

	checkBeside("gate-off", 0)
	u.Expect(u.report("gate-off").Cells[0].Results).To(ContainElement(And(
		HaveField("Resource", aggregatedResource), HaveField("WatchList", report.Refused),
	)))
}
