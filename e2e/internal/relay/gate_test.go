package relay

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

// piped returns a function that sends a text through the gate, a second after the last, and one that gives all that has passed.
func piped(t *testing.T, gate *Gate) (send func(string), passed func() string) {
	ctx, cancel := context.WithCancel(t.Context())
	from, sender := io.Pipe()
	to := gbytes.NewBuffer()
	go pipe(ctx, to, from, func([]byte) []*Gate { return []*Gate{gate} })
	t.Cleanup(func() { cancel(); sender.Close() })
	send = func(text string) {
		time.Sleep(time.Second)
		_, _ = sender.Write([]byte(text))
		synctest.Wait()
	}
	return send, func() string { synctest.Wait(); return string(to.Contents()) }
}

func TestAGateReleasesWhatArrivedBeforeAMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, gate := NewWithT(t), &Gate{}
		send, passed := piped(t, gate)
		send("a")
		gate.HoldAfter(time.Now())
		send("b")
		moment := time.Now()
		send("cd")
		g.Expect(passed()).To(Equal("a"))
		g.Expect(gate.Queued()).To(Equal(3))
		gate.HoldAfter(moment)
		g.Expect(passed()).To(Equal("ab"))
		gate.Open()
		g.Expect(passed()).To(Equal("abcd"))
		g.Expect(gate.Queued()).To(BeZero())
	})
}

func TestADelayDoesNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, gate := NewWithT(t), &Gate{}
		send, passed := piped(t, gate)
		gate.Delay(1500 * time.Millisecond)
		for _, step := range [][2]string{{"a", ""}, {"b", ""}, {"c", "a"}, {"d", "ab"}} {
			send(step[0])
			g.Expect(passed()).To(Equal(step[1]))
		}
	})
}
