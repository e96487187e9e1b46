//go:build slow

package integration

import (
	"fmt"
	"math"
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

// BenchmarkRandomFaults runs robustness/random for ten times its default time, and as often for the default time. One short
// run would be no baseline: its schedule and the servers' timing change its judging time severalfold.
func BenchmarkRandomFaults(b *testing.B) {
	const times, short = 10, 30 * time.Second
	u := newUser(b)
	u.run(0, "watchmatrix fetch --k8s 1.36 --etcd 3.6")
	for b.Loop() {
		long := u.measureRandomFaults(1, times*short)
		slowest, mostJudging := math.Inf(1), long.judging.Seconds()/long.ran.Seconds()
		var shortJudging time.Duration
		var shortMebibytes float64
		for n := range times {
			run := u.measureRandomFaults(n+1, short)
			slowest, mostJudging = min(slowest, run.perSecond), max(mostJudging, run.judging.Seconds()/run.ran.Seconds())
			shortJudging, shortMebibytes = shortJudging+run.judging/times, max(shortMebibytes, run.mebibytes)
		}
		b.ReportMetric(slowest, "least-short-operations/s")
		b.ReportMetric(long.perSecond, "long-operations/s")
		b.ReportMetric(mostJudging, "most-judging/run")
		b.ReportMetric(long.judging.Seconds()/shortJudging.Seconds(), "x-judging")
		b.ReportMetric(shortMebibytes, "most-short-MiB")
		b.ReportMetric(long.mebibytes, "long-MiB")
	}
	b.ReportMetric(0, "ns/op")
}

func (u *user) measureRandomFaults(seed int, duration time.Duration) randomFigures {
	run := u.start(fmt.Sprintf("watchmatrix run --k8s 1.36 --etcd 3.6 --focus robustness/random --seed %d --duration %s", seed, duration))
	peak := run.peakMemory()
	run.exits(0)
	notes := strings.Join(u.report("_artifacts").Cells[0].Results[0].Notes, "\n")
	found := regexp.MustCompile(`operations in (\S+) \((\d+) a second\) .* judged in (\S+)`).FindStringSubmatch(notes)
	u.Expect(found).NotTo(BeNil(), notes)
	u.t.Logf("seed %d: %s", seed, found[0])
	ran, _ := time.ParseDuration(found[1])
	perSecond, _ := strconv.ParseFloat(found[2], 64)
	judging, _ := time.ParseDuration(found[3])
	return randomFigures{perSecond, peak.worker + peak.parentAnonymous, ran, judging}
}
