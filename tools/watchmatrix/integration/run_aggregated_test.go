//go:build slow

package integration

import (
	"context"
	"os/exec"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const aggregatedResource = "notes.aggregated.watchmatrix.test"

// newServerAuthor has the server of watchlist/aggregated at hand, and a 1.36 to run it on.
func newServerAuthor(t *testing.T) *user {
	u := newUser(t)
	for _, step := range [][]string{
		{"go", "build", "-buildvcs=false", "-ldflags", "-s -w", "-o", u.path("server"), "../../../e2e/internal/aggregated/server"},
		{program(), "fetch", "--k8s", "1.36", "--etcd", "3.5.21"},
	} {
		output, err := exec.CommandContext(t.Context(), step[0], step[1:]...).CombinedOutput()
		u.Expect(err).NotTo(HaveOccurred(), "%s", output)
	}
	return u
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
