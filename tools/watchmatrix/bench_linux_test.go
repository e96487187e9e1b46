//go:build bench

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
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

// benchmarkAgainstEnvtest times a whole run, and then envtest only starting and stopping the same binaries in turn.
func benchmarkAgainstEnvtest(b *testing.B, selection string, cells []matrix.Cell) {
	u := newUser(b)
	var pairs []map[string]string
	for _, cell := range cells {
		pairs = append(pairs, u.servers(fmt.Sprintf("--k8s %s --etcd %s", cell.Kubernetes, cell.Etcd)))
	}

	var ours, theirs, cpu time.Duration
	var mebibytesPerCell float64
	for b.Loop() {
		started := time.Now()
		run := u.start("watchmatrix run --backend process " + selection)
		parent, worker := run.peakMebibytes()
		run.exits(0)
		ours += time.Since(started)
		cpu += run.process.ProcessState.UserTime() + run.process.ProcessState.SystemTime()
		mebibytesPerCell = max(mebibytesPerCell, worker+parent/float64(len(cells)))

		started = time.Now()
		for _, pair := range pairs {
			u.startAndStopEnvtest(pair)
		}
		theirs += time.Since(started)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "watchmatrix-s")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "watchmatrix-cpu-s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "envtest-s")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-envtest")
	b.ReportMetric(mebibytesPerCell, "own-MiB/cell")
}

func (u *user) startAndStopEnvtest(servers map[string]string) {
	environment := &envtest.Environment{
		UseExistingCluster: new(false), // whatever the environment variables say
		ControlPlane: envtest.ControlPlane{
			APIServer: &envtest.APIServer{Path: servers["kube-apiserver"]},
			Etcd:      &envtest.Etcd{Path: servers["etcd"]},
		},
	}
	u.Expect(environment.Start()).Error().NotTo(HaveOccurred())
	u.Expect(environment.Stop()).To(Succeed())
}

// peakMebibytes follows a run to its end, and gives the peak resident memory of the parent and of the largest worker.
// The kernel keeps each peak, so only a rise in a process's last moments can go unseen.
func (c *command) peakMebibytes() (parent, worker float64) {
	highWaterMark := regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	peaks := map[string]float64{}
	for {
		for _, p := range c.user.processes() {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
			if match := highWaterMark.FindSubmatch(status); match != nil {
				kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
				peaks[p.role()] = max(peaks[p.role()], kibibytes/1024)
			}
		}
		select {
		case <-c.exited:
			c.user.Expect(peaks).To(And(HaveKey("watchmatrix"), HaveKey("worker")), c.transcript)
			return peaks["watchmatrix"], peaks["worker"]
		case <-time.After(250 * time.Millisecond):
		}
	}
}
