package clock

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/panics"
)

type ping = func(context.Context) error

func answersAfter(d time.Duration) ping {
	return func(ctx context.Context) error { return Sleep(ctx, d) }
}

// failsTimes gives the error for the first pings, and then answers at once.
func failsTimes(times int32, err error) ping {
	var sent atomic.Int32
	return func(context.Context) error {
		if sent.Add(1) <= times {
			return err
		}
		return nil
	}
}

func never() bool { return false }

func TestTimeCountsOnlyWhilePingsAreAnswered(t *testing.T) {
	const limit = 5 * time.Second
	refused := errors.New("connection refused")
	for name, c := range map[string]struct {
		ping    ping
		takes   time.Duration
		want    OmegaMatcher
		starved bool
	}{
		"a responsive server":      {answersAfter(0), limit, Succeed(), false},
		"a slow one":               {answersAfter(250 * time.Millisecond), 2 * limit, Succeed(), false},
		"a starved machine":        {answersAfter(time.Second), 5 * limit, Succeed(), true},
		"one that is far too slow": {answersAfter(5 * time.Second), 2*limit + grace, MatchError(ErrUnanswered), true},
		"a short outage":           {failsTimes(8, refused), limit + 2*time.Second, Succeed(), true},
		"a server that is down":    {failsTimes(999, refused), 3 * time.Second, And(MatchError(ErrUnanswered), MatchError(refused)), true},
		"a minute of throttling":   {failsTimes(220, ErrThrottled), time.Minute + limit, Succeed(), false},
		"endless throttling":       {failsTimes(9999, ErrThrottled), 2*limit + grace + OutageLimit, MatchError(ErrUnanswered), false},
		"a ping that panics":       {func(context.Context) error { panic("bug") }, 3 * time.Second, MatchError(panics.ErrRecovered), true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, clock, start := NewWithT(t), New(c.ping), time.Now()
				done, err := clock.Wait(t.Context(), limit, never)
				g.Expect(done).To(BeFalse())
				g.Expect(err).To(c.want)
				g.Expect(time.Since(start)).To(BeNumerically("~", c.takes, c.takes/6))
				g.Expect(clock.StarvedSince(start)).To(Equal(c.starved))
				time.Sleep(pingTimeout + time.Second) // for the last ping
				g.Expect(clock.StarvedSince(time.Now())).To(BeFalse())
			})
		})
	}
}

func TestPingsAreFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pings atomic.Int32
		g, clock, start := NewWithT(t), New(func(context.Context) error { pings.Add(1); return nil }), time.Now()
		g.Expect(clock.Wait(t.Context(), time.Minute, func() bool { return time.Since(start) > 100*time.Millisecond })).To(BeTrue())
		g.Expect(pings.Load()).To(BeZero(), "a short wait sends none")

		var waits sync.WaitGroup
		for range 10 {
			waits.Go(func() { _, _ = clock.Wait(t.Context(), 5*time.Second, never) })
		}
		waits.Wait()
		g.Expect(pings.Load()).To(BeNumerically("~", 20, 1), "concurrent waits share them")
	})
}

func TestTheEndOfAWaitIsNoFailureOfTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, clock, start := NewWithT(t), New(answersAfter(500*time.Millisecond)), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
		defer cancel()
		g.Expect(clock.Wait(ctx, time.Minute, never)).Error().To(MatchError(context.DeadlineExceeded))
		time.Sleep(time.Second)
		g.Expect(clock.StarvedSince(start)).To(BeFalse())
	})
}

func TestAPingThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, clock, start := NewWithT(t), New(answersAfter(time.Hour)), time.Now()
		g.Expect(clock.Wait(t.Context(), time.Minute, func() bool { return time.Since(start) > 2*time.Second })).To(BeTrue())
		g.Expect(clock.StarvedSince(start)).To(BeTrue(), "it counts while it is still in flight")
		g.Expect(clock.AwaitServer(t.Context())).To(MatchError("no answer in 10s"))
	})
}
