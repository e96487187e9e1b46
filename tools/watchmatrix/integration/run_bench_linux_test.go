//go:build slow

package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/watchmatrix/watchmatrix/matrix"
)

// BenchmarkMatrix runs the default suites on the 15 stock cells.
func BenchmarkMatrix(b *testing.B) {
	benchmarkAgainstEnvtest(b, "", matrix.Default())
}

// BenchmarkCell runs the default suites on one cell: the one that fails most, which means waiting, and a healthy one.
func BenchmarkCell(b *testing.B) {
	for _, cell := range matrix.Default() {
		if id := cell.ID(); id == "k8s-1.36_etcd-3.5.12" || id == "k8s-1.36_etcd-3.6" {
			b.Run(string(id), func(b *testing.B) { benchmarkAgainstEnvtest(b, "--cell "+string(id), []matrix.Cell{cell}) })
		}
	}
}

// benchmarkAgainstEnvtest times a whole run, and then envtest only starting and stopping the same binaries:
// in turn, and side by side as our cells run.
func benchmarkAgainstEnvtest(b *testing.B, selection string, cells []matrix.Cell) {
	u := newUser(b)
	var pairs []map[string]string
	for _, cell := range cells {
		pairs = append(pairs, u.servers(fmt.Sprintf("--k8s %s --etcd %s", cell.Kubernetes, cell.Etcd)))
	}

	var ours, theirs, together, cpu time.Duration
	var own, resident float64
	for b.Loop() {
		started := time.Now()
		run := u.start("watchmatrix run --backend process " + selection)
		peak := run.peakMemory()
		run.exits(0)
		ours += time.Since(started)
		cpu += run.process.ProcessState.UserTime() + run.process.ProcessState.SystemTime()
		// Most of what is resident in the parent is the binary, whose pages are the worker's too.
		own = max(own, peak.worker+peak.parentAnonymous/float64(len(cells)))
		resident = max(resident, peak.worker+peak.parent/float64(len(cells)))

		started = time.Now()
		for _, pair := range pairs {
			u.Expect(startAndStopEnvtest(pair)).To(Succeed())
		}
		theirs += time.Since(started)

		if len(pairs) > 1 {
			started = time.Now()
			var all errgroup.Group
			for _, pair := range pairs {
				all.Go(func() error { return startAndStopEnvtest(pair) })
			}
			u.Expect(all.Wait()).To(Succeed())
			together += time.Since(started)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "watchmatrix-s")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "watchmatrix-cpu-s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "envtest-s")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-envtest")
	if together > 0 {
		b.ReportMetric(together.Seconds()/float64(b.N), "side-by-side-s")
		b.ReportMetric(ours.Seconds()/together.Seconds(), "x-side-by-side")
	}
	b.ReportMetric(own, "own-MiB/cell")
	b.ReportMetric(resident, "rss-sum-MiB/cell")
}

func startAndStopEnvtest(servers map[string]string) error {
	environment := &envtest.Environment{
		UseExistingCluster: new(false), // whatever the environment variables say
		// Servers that start side by side outlast the default limits.
		ControlPlaneStartTimeout: 5 * time.Minute,
		ControlPlaneStopTimeout:  5 * time.Minute,
		ControlPlane: envtest.ControlPlane{
			APIServer: &envtest.APIServer{Path: servers["kube-apiserver"]},
			Etcd:      &envtest.Etcd{Path: servers["etcd"]},
		},
	}
	if _, err := environment.Start(); err != nil {
		return fmt.Errorf("starting envtest: %w", err)
	}
	return environment.Stop()
}

// memory is resident memory in MiB. The worker is the largest one.
type memory struct{ parent, parentAnonymous, worker float64 }

// peakMemory follows a run to its end.
func (c *command) peakMemory() (peak memory) {
	for {
		for _, p := range c.user.processes() {
			switch p.role() {
			case "watchmatrix":
				peak.parent = max(peak.parent, p.mebibytes("VmHWM"))
				peak.parentAnonymous = max(peak.parentAnonymous, p.mebibytes("RssAnon"))
			case "worker":
				peak.worker = max(peak.worker, p.mebibytes("VmHWM"))
			}
		}
		select {
		case <-c.exited:
			c.user.Expect(min(peak.parent, peak.parentAnonymous, peak.worker)).NotTo(BeZero(), c.transcript)
			return peak
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// mebibytes reads a figure of the kernel's about the process. It is zero once the process has ended.
func (p process) mebibytes(figure string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	_, rest, _ := strings.Cut(string(status), figure+":")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes / 1024
}
