package clientrun

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

func TestAWaitIsRepeatedOnlyOnAStarvedMachine(t *testing.T) {
	const limit, slow = 2 * time.Second, 200 * time.Millisecond
	for name, c := range map[string]struct {
		// slowFor is for how long pings are slow, though by far less than the clock takes for a lag.
		slowFor, doneAfter time.Duration
		ok, starved        bool
	}{
		"idle":                       {doneAfter: limit + time.Second},
		"starved, and then done":     {slowFor: time.Hour, doneAfter: 3 * limit, ok: true},
		"starved for the first half": {slowFor: limit * 3 / 4, doneAfter: 2 * limit, ok: true},
		"starved, and never done":    {slowFor: time.Hour, doneAfter: time.Minute, starved: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			meter := loadMeter{clock: clock.New(func(context.Context) error {
				if time.Since(began) < c.slowFor {
					time.Sleep(slow)
				}
				return nil
			})}
			ok, starved, err := meter.wait(t.Context(), limit, func() bool { return time.Since(began) >= c.doneAfter })
			time.Sleep(time.Second) // for a step that is under way
			NewWithT(t).Expect([]any{ok, starved, err}).To(Equal([]any{c.ok, c.starved, nil}), name)
		})
	}
}

func TestAStepIsSlowWhileOthersComputeThoughTheServerAnswersAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var others sync.WaitGroup
	defer others.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for range 16 {
		others.Go(func() {
			for ctx.Err() == nil {
				continue
			}
		})
	}
	// Go's scheduler may let less than this run in one piece.
	const work = 40 * time.Millisecond
	meter := loadMeter{clock: clock.New(func(context.Context) error { return nil }), work: work}
	NewWithT(t).Expect(meter.step(ctx)).To(BeNumerically(">", 3*work))
}
