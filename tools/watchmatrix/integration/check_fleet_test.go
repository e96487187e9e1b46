package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// writeFleet gives each address a context.
func (u *user) writeFleet(servers map[string]string) {
	contexts, clusters := "", ""
	for name, server := range servers {
		contexts += fmt.Sprintf("- {name: %q, context: {cluster: %[1]q, user: operator}}\n", name)
		clusters += fmt.Sprintf("- {name: %q, cluster: {server: %q, insecure-skip-tls-verify: true}}\n", name, server)
	}
	u.write("fleet", fmt.Sprintf("apiVersion: v1\nkind: Config\nusers: [{name: operator, user: {token: %s}}]\ncontexts:\n%sclusters:\n%s", operatorToken, contexts, clusters))
}

func TestCheckForecastsAFleetByReading(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	old, upgraded := newUser(t).liveCluster("1.33", "3.5.12"), newUser(t).liveCluster("1.33", "3.5.21")
	down := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer down.Close()
	u.writeFleet(map[string]string{"old": old.cluster.Target().Config.Host, "upgraded": upgraded.cluster.Target().Config.Host, "down": down.URL})
	u.write("known.yaml", "- {scenario: sweep/progress, violation: slow-list, cause: etcd is upgraded in March}")
	const nightly = "watchmatrix check --kubeconfig fleet --focus sweep/progress --known-issues known.yaml --context upgraded "
	all := u.start("watchmatrix check --kubeconfig fleet --all-contexts --upgrade-to 1.34 --print-matrix")
	known, fixed := u.start(nightly+"--context old --out known"), u.start(nightly+"--out fixed")
	blind := upgraded.start("watchmatrix check --as nobody --upgrade-to 1.34 --focus sweep/progress")

	all.exits(1)
	u.Expect(all.progress()).To(ContainSubstring("\nForecast for the upgrade to 1.34: it BREAKS watches on 1 of 3 clusters (old); not known for 1 of 3 clusters (down); safe"))
	forecast := func(verdict report.Outlook) OmegaMatcher {
		return And(HaveField("Forecast.To", "1.34"), HaveField("Forecast.Verdict", verdict))
	}
	u.Expect(u.report("_artifacts").Cells).To(HaveExactElements(
		And(HaveField("Status", report.Error), forecast(report.Unknown)),
		And(HaveField("Status", report.Fail), forecast(report.Breaks)),
		And(HaveField("Status", report.Pass), forecast(report.Safe)),
	), all.transcript)
	u.Expect(u.result(u.cell("_artifacts", "check_old"), "sweep/progress")).To(And(
		hasCause("progress-disabled", report.RoleStore), HaveField("Rerun", ContainSubstring("--context old --focus sweep/progress"))))
	for _, file := range []string{"report.md", "report.html", "junit.xml"} {
		u.Expect(u.text("_artifacts", file)).To(ContainSubstring("upgrade the API servers, one at a time, to 1.34"), file)
	}
	u.write("upgrade.yaml", all.out())
	u.Expect(matrix.Load(u.path("upgrade.yaml"))).To(HaveExactElements(
		And(HaveField("Etcd", u.version("3.5.12")), HaveField("Upgrade.Steps", []matrix.UpgradeStep{{Etcd: u.version("3.5")}, {Kubernetes: u.version("1.34")}})), HaveField("Etcd", u.version("3.5.21"))))

	u.Expect(firstLine(known.exits(0).out())).To(ContainSubstring("fail only with known issues on 1 of 2 clusters (old)"))
	u.run(1, "watchmatrix report known --strict")
	u.Expect(fixed.exits(1).out()).To(ContainSubstring("a known issue passed"))
	u.Expect(blind.exits(3).out()).To(And(HavePrefix("Forecast for the upgrade to 1.34: not known"), ContainSubstring("for want of permission to list")))
	u.Expect(upgraded.run(3, "watchmatrix check --direct "+old.path("kubeconfig")).out()).To(ContainSubstring("another cluster"))
}

// refusingFleet writes a kubeconfig whose contexts all lead to one server that knows no user, and counts its requests.
func (u *user) refusingFleet(contexts int) *atomic.Int64 {
	var requests atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	u.t.Cleanup(server.Close)
	servers := map[string]string{}
	for i := range contexts {
		servers[fmt.Sprint("cluster-", i)] = server.URL
	}
	u.writeFleet(servers)
	return &requests
}

// A pipe can be read only once, and holds its reader for as long as the test likes.
func TestCheckReadsAKubeconfigOnceAndCanBeStoppedMeanwhile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.refusingFleet(3)
	u.run(3, "sh -c 'cat fleet | watchmatrix check --kubeconfig /dev/stdin --all-contexts'")
	u.Expect(u.report("_artifacts").Cells).To(And(HaveLen(3), HaveEach(HaveField("Problem", ContainSubstring("401")))))

	u.Expect(syscall.Mkfifo(u.path("pipe"), 0o600)).To(Succeed())
	reading := u.start("watchmatrix check --kubeconfig pipe --all-contexts")
	pipe, err := os.OpenFile(u.path("pipe"), os.O_WRONLY, 0)
	u.Expect(err).NotTo(HaveOccurred())
	defer pipe.Close()
	u.Expect(reading.process.Process.Signal(syscall.SIGTERM)).To(Succeed())
	reading.exits(130)
}

func TestCheckOfAThousandContextsStartsNoneAfterSIGTERM(t *testing.T) {
	t.Parallel()
	const contexts = 1000
	u := newUser(t)
	requests := u.refusingFleet(contexts)
	check := u.start("watchmatrix check --kubeconfig fleet --all-contexts")
	u.Eventually(requests.Load).WithPolling(time.Millisecond).ShouldNot(BeZero())
	u.Expect(check.process.Process.Signal(syscall.SIGTERM)).To(Succeed())
	check.exits(130)
	u.Expect(requests.Load()).To(BeNumerically("<", contexts))
	u.Expect(u.report("_artifacts").Cells).To(And(
		HaveLen(contexts), HaveEach(HaveField("Status", BeElementOf(report.Error, report.Missing))), ContainElement(HaveField("Status", report.Missing))))
}

func TestCheckTakesTheContextsOfOneAddressInTurn(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.21")
	server := c.cluster.Target().Config.Host
	c.writeFleet(map[string]string{"a": server, "b": server, "c": server + "/"})
	c.run(0, "watchmatrix check --kubeconfig fleet --all-contexts --resource configmaps")

	cells := slices.SortedFunc(slices.Values(c.report("_artifacts").Cells), func(a, b report.Cell) int { return a.Started.Compare(b.Started) })
	c.Expect(cells).To(HaveLen(3))
	for i, earlier := range cells[:2] {
		c.Expect(cells[i+1].Started).To(BeTemporally(">=", earlier.Started.Add(time.Duration(earlier.DurationMS)*time.Millisecond)))
	}
}

func TestAKilledCheckKeepsItsFinishedClusters(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.21")
	// A login that never ends holds its cluster for as long as the test likes.
	c.Expect(syscall.Mkfifo(c.path("login"), 0o600)).To(Succeed())
	c.write("fleet", fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: both, cluster: {server: %q, insecure-skip-tls-verify: true}}]
contexts: [{name: quick, context: {cluster: both, user: quick}}, {name: held, context: {cluster: both, user: held}}]
users:
- {name: quick, user: {token: %s}}
- {name: held, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [login]}}}
`, c.cluster.Target().Config.Host, operatorToken))
	check := c.start("watchmatrix check --kubeconfig fleet --all-contexts --resource configmaps --out killed")
	// The whole group, as the plugin would keep the check's output open.
	kill := sync.OnceValue(func() error { return syscall.Kill(-check.process.Process.Pid, syscall.SIGKILL) })
	t.Cleanup(func() { _ = kill() })
	c.Eventually(c.path("killed", "cells", "check_quick.json")).WithTimeout(2*time.Minute).Should(BeARegularFile(), check.transcript)
	c.Expect(kill()).To(Succeed())
	check.exits(-1)

	printed := c.run(3, "watchmatrix report killed --out killed").out()
	c.Expect(printed).To(And(ContainSubstring("could not be judged on 1 of 2 clusters (held)"), ContainSubstring("1 planned cluster is missing")))
	c.Expect(c.report("killed").Cells).To(HaveExactElements(HaveField("Status", report.Missing), HaveField("Status", report.Pass)))
}
