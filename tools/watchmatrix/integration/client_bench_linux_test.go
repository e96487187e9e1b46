//go:build slow

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// BenchmarkClient runs all default scenarios on a client-go informer, and then the longest of them alone.
func BenchmarkClient(b *testing.B) {
	u := newUser(b)
	u.build("informer", informerSource)
	u.run(0, "watchmatrix fetch --k8s 1.36 --etcd 3.6")
	var all, longest time.Duration
	var resident float64
	for b.Loop() {
		started := time.Now()
		run := u.start("watchmatrix client --suite client -- ./informer")
		peak := run.peakMemory()
		run.exits(0)
		all += time.Since(started)
		resident = max(resident, peak.worker+peak.parent)

		results := u.report(defaultOutName).Cells[0].Results
		slowest := slices.MaxFunc(results, func(a, b report.Result) int { return int(a.DurationMS - b.DurationMS) })
		started = time.Now()
		u.run(0, "watchmatrix client --focus "+string(slowest.Scenario)+" -- ./informer")
		longest += time.Since(started)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(all.Seconds()/float64(b.N), "all-s")
	b.ReportMetric(longest.Seconds()/float64(b.N), "longest-s")
	b.ReportMetric(all.Seconds()/longest.Seconds(), "x-longest")
	b.ReportMetric(resident, "rss-sum-MiB")
}

// BenchmarkController runs each suite on a controller that makes four writes.
func BenchmarkController(b *testing.B) {
	u := newControllerUser(b)
	const program = " -- ./controller -fixed stamps-time"
	var client, controller time.Duration
	for b.Loop() {
		client += u.timed(testWidgets + "--suite client" + program)
		controller += u.timed(testWidgets + "--suite controller --workload steps" + program)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(controller.Seconds()/float64(b.N), "controller-s")
	b.ReportMetric(controller.Seconds()/client.Seconds(), "x-client")
}

// BenchmarkDeploymentController tries all points of Kubernetes' own Deployment and ReplicaSet controllers.
func BenchmarkDeploymentController(b *testing.B) {
	u := newUser(b)
	u.Expect(os.CopyFS(u.home, os.DirFS("../../../e2e/examples/controllers/real"))).To(Succeed())
	// This deadline turns off the Progressing condition, whose bug in docs/controllers.md would end a scenario before its last point.
	u.write("deployment/1-create.yaml", u.text("deployment/1-create.yaml")+"  progressDeadlineSeconds: 2147483647\n")
	manager := u.servers("--k8s 1.36 --controller-manager")["kube-controller-manager"]
	for b.Loop() {
		run := u.run(0, "watchmatrix client --suite controller --resource deployments --workload deployment -- sh -c 'exec "+manager+
			` --kubeconfig="$KUBECONFIG" --controllers=deployment-controller,replicaset-controller --secure-port=0 --leader-elect=false'`)
		b.Log(regexp.MustCompile(`tried \d+ of .*`).FindAllString(run.out(), -1))
	}
}

// timed runs a line that must succeed.
func (u *user) timed(line string) time.Duration {
	started := time.Now()
	u.run(0, line)
	return time.Since(started)
}

// BenchmarkClientThatFloods has the program ask for 2,000 LISTs a second beside its informer.
func BenchmarkClientThatFloods(b *testing.B) {
	u := newUser(b)
	u.build("informer", informerSource)
	u.build("listflood", "./testdata/listflood")
	u.run(0, "watchmatrix fetch --k8s 1.36 --etcd 3.6")
	var resident float64
	for b.Loop() {
		run := u.start("watchmatrix client --focus client/long-watch -- sh -c './listflood & ./informer'")
		peak := run.peakMemory()
		resident = max(resident, peak.worker+peak.parent)
	}
	logs, err := filepath.Glob(u.path(defaultOutName, "*", "*", "client-long-watch-1.log"))
	u.Expect(logs, err).To(HaveLen(1))
	log, err := os.ReadFile(logs[0])
	u.Expect(err).NotTo(HaveOccurred())
	var rates []int
	for _, found := range regexp.MustCompile(`requests a second: (\d+)`).FindAllSubmatch(log, -1) {
		rate, _ := strconv.Atoi(string(found[1]))
		rates = append(rates, rate)
	}
	slices.Sort(rates)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rates[len(rates)/2]), "median-requests/s")
	b.ReportMetric(resident, "rss-sum-MiB")
}
