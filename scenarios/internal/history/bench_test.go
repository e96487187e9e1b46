package history

import (
	"fmt"
	"runtime"
	"testing"
)

// BenchmarkMemoryGrowth reports what a history holds, and what judging it allocates, at ten times the writes.
func BenchmarkMemoryGrowth(b *testing.B) {
	for b.Loop() {
		smallHeld, smallJudged := measure(b, 10_000)
		largeHeld, largeJudged := measure(b, 100_000)
		b.ReportMetric(largeHeld/100_000, "B/write")
		b.ReportMetric(largeHeld/smallHeld, "held-x")
		b.ReportMetric(largeJudged/smallJudged, "judged-x")
	}
}

func measure(b *testing.B, writes int) (held, judged float64) {
	before := memory()
	m := &model{state: map[Key]Object{}}
	start := m.list()
	for i := range writes / 4 {
		k := key(fmt.Sprint(i))
		m.write(Added, k, true).write(Modified, k, true).write(Modified, k, true).write(Deleted, k, false)
	}
	recorded := memory()
	if finding := judge(Record{Writes: m.writes, Start: &start, Events: m.events}); finding != nil {
		b.Fatal(finding.Message)
	}
	return float64(recorded.HeapAlloc - before.HeapAlloc), float64(memory().TotalAlloc - recorded.TotalAlloc)
}

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}
