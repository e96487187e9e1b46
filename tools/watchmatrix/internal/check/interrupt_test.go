package check

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestARequestThatHeedsNoContextIsLeftBehindAtItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, late, started := NewWithT(t), errors.New("late"), time.Now()
		g.Expect(within(t.Context(), time.Minute, late, func(context.Context) (int, error) {
			<-t.Context().Done()
			return 1, nil
		})).Error().To(MatchError(late))
		g.Expect(time.Since(started)).To(Equal(time.Minute))
	})
}

func TestAPanicInARequestIsAnError(t *testing.T) {
	NewWithT(t).Expect(interruptible(t.Context(), func(context.Context) (int, error) { panic("oops") })).Error().To(MatchError(ContainSubstring("oops")))
}
