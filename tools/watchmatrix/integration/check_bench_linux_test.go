//go:build slow

package integration

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// BenchmarkSweep times the read-only check of a stock server, and then with 500 CRDs that hold 50,000 objects.
func BenchmarkSweep(b *testing.B) {
	const definitions, objectsEach = 500, 100
	for b.Loop() {
		c := newUser(b).liveCluster("1.36", "3.6")
		stock := c.measureCheck(b, "stock", "")

		widget := func(kind, number int) string {
			return fmt.Sprintf("{apiVersion: example.test/v1, kind: Widget%dx, metadata: {name: w%d, namespace: default}, spec: {size: 1}}", kind, number)
		}
		c.createAll(definitions, func(i int) string { return crdManifest(fmt.Sprintf("Widget%dx", i), "Namespaced") })
		c.createAll(definitions*objectsEach, func(i int) string { return widget(i%definitions, i/definitions) })
		b.ReportMetric(c.measureCheck(b, "large", "")/stock, "large-x-stock")
		c.Expect(len(c.checkOutcomes("_artifacts"))).To(BeNumerically(">", definitions))
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkFleet times the read-only check of 20 clusters against that of one. They are 20 servers, as checks of the
// same one would bring its caches up to date for each other, and leave sweep/progress little to measure.
func BenchmarkFleet(b *testing.B) {
	var clusters []liveCluster
	fleet := map[string]string{}
	// A real fleet has machines of its own. These servers take less from the check's when each has one thread.
	b.Setenv("GOMAXPROCS", "1")
	for i := range 20 {
		clusters = append(clusters, newUser(b).liveCluster("1.36", "3.6"))
		fleet[fmt.Sprint("cluster-", i)] = clusters[i].cluster.Target().Config.Host
	}
	b.Setenv("GOMAXPROCS", "")
	clusters[0].writeFleet(fleet)
	for b.Loop() {
		// A check waits up to 10 s for the next write, so one alone would be a matter of luck.
		const samples = 5
		var one float64
		for _, c := range clusters[:samples] {
			one += c.measureCheck(b, "one", "") / samples
		}
		b.ReportMetric(one, "one-s")
		b.ReportMetric(clusters[0].measureCheck(b, "fleet", "--kubeconfig fleet --all-contexts")/one, "fleet-x-one")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkContexts measures what a context costs by itself: every cluster refuses at once. 10 would be linear.
func BenchmarkContexts(b *testing.B) {
	cost := func(contexts int) (wall, processor float64) {
		u := newUser(b)
		u.refusingFleet(contexts)
		started := time.Now()
		state := u.run(3, "watchmatrix check --kubeconfig fleet --all-contexts").process.ProcessState
		wall, processor = time.Since(started).Seconds(), (state.UserTime() + state.SystemTime()).Seconds()
		b.ReportMetric(wall, fmt.Sprint(contexts, "-s"))
		b.ReportMetric(processor, fmt.Sprint(contexts, "-cpu-s"))
		return wall, processor
	}
	for b.Loop() {
		fewWall, fewProcessor := cost(100)
		manyWall, manyProcessor := cost(1000)
		b.ReportMetric(manyWall/fewWall, "1000-x-100")
		b.ReportMetric(manyProcessor/fewProcessor, "1000-x-100-cpu")
	}
	b.ReportMetric(0, "ns/op")
}

func (c liveCluster) measureCheck(b *testing.B, name, flags string) (seconds float64) {
	started := time.Now()
	check := c.run(0, "watchmatrix check --strict "+flags)
	seconds = time.Since(started).Seconds()
	b.ReportMetric(seconds, name+"-s")
	b.ReportMetric((check.process.ProcessState.UserTime() + check.process.ProcessState.SystemTime()).Seconds(), name+"-cpu-s")
	b.ReportMetric(float64(check.process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, name+"-MiB")
	return seconds
}
