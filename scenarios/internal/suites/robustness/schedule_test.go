package robustness

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func kindsOf(steps []step) (found []int) {
	for _, s := range steps {
		found = append(found, s.kind)
	}
	return found
}

func TestASeedFixesTheScheduleAndALongOneHasEveryKind(t *testing.T) {
	g := NewWithT(t)
	possible := []int{0, 3, 5, 8}
	for seed := range int64(50) {
		steps := draw(seed, time.Minute, possible, 3, 2)
		g.Expect(draw(seed, time.Minute, possible, 3, 2)).To(Equal(steps))
		g.Expect(draw(seed+1, time.Minute, possible, 3, 2)).NotTo(Equal(steps))
		g.Expect(slices.Compact(slices.Sorted(slices.Values(kindsOf(steps))))).To(Equal(possible))
		g.Expect(steps[len(steps)-1].at).To(BeNumerically("<", time.Minute))
	}
}

func TestShrinkKeepsTheFaultsThatAreNeeded(t *testing.T) {
	g := NewWithT(t)
	var steps, smallest []step
	for n := range 16 {
		steps = append(steps, step{at: time.Duration(n+1) * time.Second, kind: n})
	}
	shrink(steps, func(fewer []step) bool {
		if fails := slices.Contains(kindsOf(fewer), 5) && slices.Contains(kindsOf(fewer), 11); !fails {
			return false
		}
		smallest = fewer
		return true
	})
	g.Expect(smallest).To(Equal([]step{{at: calm, kind: 5}, {at: calm + 6*time.Second, kind: 11}}))
}
