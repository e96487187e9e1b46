//go:build slow

package integration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// randomFigures are those of one run of robustness/random.
type randomFigures struct {
	perSecond, mebibytes float64
	ran, judging         time.Duration
}

// BenchmarkRandomFaults runs robustness/random for its default time, and for ten times that.
func BenchmarkRandomFaults(b *testing.B) {
	u := newUser(b)
	u.run(0, "watchmatrix fetch --k8s 1.36 --etcd 3.6")
	for b.Loop() {
		short, long := u.measureRandomFaults(30*time.Second), u.measureRandomFaults(5*time.Minute)
		b.ReportMetric(min(short.perSecond, long.perSecond), "operations/s")
		b.ReportMetric(max(short.judging.Seconds()/short.ran.Seconds(), long.judging.Seconds()/long.ran.Seconds()), "judging/run")
		b.ReportMetric(long.judging.Seconds()/short.judging.Seconds(), "x-judging")
		b.ReportMetric(short.mebibytes, "short-MiB")
		b.ReportMetric(long.mebibytes, "long-MiB")
	}
	b.ReportMetric(0, "ns/op")
}

func (u *user) measureRandomFaults(duration time.Duration) randomFigures {
	run := u.start(fmt.Sprint("watchmatrix run --k8s 1.36 --etcd 3.6 --focus robustness/random --seed 1 --duration ", duration))
	peak := run.peakMemory()
	run.exits(0)
	notes := strings.Join(u.report("_artifacts").Cells[0].Results[0].Notes, "\n")
	found := regexp.MustCompile(`operations in (\S+) \((\d+) a second\) .* judged in (\S+)`).FindStringSubmatch(notes)
	u.Expect(found).NotTo(BeNil(), notes)
	ran, _ := time.ParseDuration(found[1])
	perSecond, _ := strconv.ParseFloat(found[2], 64)
	judging, _ := time.ParseDuration(found[3])
	return randomFigures{perSecond, peak.worker + peak.parentAnonymous, ran, judging}
}
