package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const informerSource = "../../../e2e/examples/clients/client-go"

// build puts a Go program into the user's folder.
func (u *user) build(name, source string) {
	u.t.Helper()
	output, err := exec.CommandContext(u.t.Context(), "go", "build", "-buildvcs=false", "-ldflags", "-s -w", "-o", u.path(name), source).CombinedOutput()
	u.Expect(err).NotTo(HaveOccurred(), string(output))
}

func TestClientRefusesBadInputBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("notes.txt", "no program")
	u.write("kindless.yaml", "metadata: {name: a}")
	u.write("m.yaml", "{kubernetes: 1.33, etcd: 3.6, clients: [{name: a, run: x, apply: missing.yaml}]}")
	for line, message := range map[string]string{
		"client":                                  "name the program",
		"client -- no-such-program":               `"no-such-program" was not found`,
		"client -- ./no-such-program":             `"./no-such-program" was not found`,
		"client -- 'sleep 1'":                     "each argument as a word of its own",
		"client -- ./notes.txt":                   "cannot be run: permission denied",
		"client --apply missing.yaml -- true":     "missing.yaml: no such file",
		"client --sample kindless.yaml -- true":   "needs an apiVersion and a kind",
		"client --verify '' -- true":              "--verify is empty",
		"client --focus watchlist/stream -- true": "client/close",
		"client --skip client/banana -- true":     `"client/banana", which is to be skipped`,
		"client --skip '*' -- true":               "every scenario is skipped",
		"client --workload missing -- true":       "missing: no such file",
		"client --point 1-down -- true":           "--point needs a --focus that names one controller scenario",
		"run --k8s 1.33 --suite controller":       "need a program to test",
		"run --k8s 1.33 --focus client/close":     "need a program to test",
		"plan --matrix m.yaml":                    "missing.yaml: no such file",
	} {
		u.Expect(u.run(2, "watchmatrix "+line).progress()).To(ContainSubstring(message), line)
	}
	u.Expect(u.path(defaultOutName)).NotTo(BeAnExistingFile())
	u.Expect(u.run(0, "watchmatrix plan --suite all").out()).NotTo(ContainSubstring("client/"))
}

const defaultOutName = "_artifacts"

func TestClientExplainsAFailureAndItsRerunLineWorks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.build("informer", informerSource)
	// It gives up at the informer's first complaint.
	u.write("it's fragile", "#!/bin/sh\n./informer 2>errors.$$ &\nuntil grep -s 'Failed to watch' errors.$$; do sleep 0.2; done\nexit 7\n")
	u.Expect(os.Chmod(u.path("it's fragile"), 0o755)).To(Succeed())

	out := u.run(1, `watchmatrix client --k8s 1.33 --focus 'client/bad*,*close,*streaming' --skip '*streaming' -- "./it's fragile" --its-own 'a b'`).out()
	for _, text := range []string{">> from the start, a gateway", "503 as a page of HTML", "| E", "exit status 7", "a correct client retries", "judged by its events"} {
		u.Expect(out).To(ContainSubstring(text))
	}
	cell := u.cell(defaultOutName, "k8s-1.33_etcd-3.6_it-s-fragile")
	u.Expect(cell.Components).To(HaveExactElements(HaveField("Role", report.RoleStore), HaveField("Role", report.RoleAPIServer),
		HaveField("Role", report.RoleFront), HaveField("Role", report.RoleClient)))
	u.Expect(cell.Results).To(HaveExactElements(HaveField("Outcome", report.Pass), HaveField("Violation", BeEquivalentTo("client-exited"))))

	rerun := u.result(cell, "client/bad-start").Rerun
	u.Expect(rerun).To(HaveSuffix(`--its-own 'a b'`))
	u.run(1, rerun)
	again := u.cell(filepath.Join(defaultOutName, resultfile.AsideDir), cell.ID)
	u.Expect(again.Results).To(HaveExactElements(And(
		HaveField("Scenario", BeEquivalentTo("client/bad-start")), HaveField("Violation", BeEquivalentTo("client-exited")))))
}

// The line that reruns a cell names its scenario, which only one sort of cell has.
func TestAFocusPicksTheCellsThatHaveTheScenario(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("m.yaml", "{kubernetes: 1.33, etcd: 3.6, include: {kubernetes: 1.33, clients: {name: mine, run: ./mine}}}")
	u.Expect(u.run(0, "watchmatrix plan --matrix m.yaml --focus client/close").out()).To(And(
		ContainSubstring("3.6_mine "), Not(ContainSubstring("etcd-3.6 ")), ContainSubstring("leaves out cells")))
	u.Expect(u.run(0, "watchmatrix plan --matrix m.yaml --focus watchlist/stream").out()).NotTo(ContainSubstring("mine"))
}
