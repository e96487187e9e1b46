package wire

import (
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/clock"
)

func TestOutages(t *testing.T) {
	for name, c := range map[string]struct {
		prefix   string
		answer   roundTripper
		lasts    time.Duration
		want     OmegaMatcher
		takes    time.Duration
		isOutage bool
	}{
		"a restart is waited out":              {"/", refuses, time.Minute, Succeed(), time.Minute, true},
		"a server that stays down is given up": {"/", refuses, time.Hour, MatchError(ErrUnavailable), 90 * time.Second, true},
		"a starting server's 403 is not final": {"/", status(403), 7 * time.Second, Succeed(), 7 * time.Second, true},
		"an unready server is waited for":      {"/readyz", status(500), time.Minute, Succeed(), time.Minute, true},
		"one that stays so is used as it is":   {"/readyz", status(500), time.Hour, Succeed(), 90 * time.Second, true},
		"a hidden /readyz is no outage":        {"/readyz", status(403), time.Hour, Succeed(), 0, false},
		"throttled probes are no outage":       {"/api/v1/namespaces", status(429), time.Minute, Succeed(), time.Minute, false},
	} {
		inBubble(t, name, func(t *testing.T, g Gomega) {
			server := serve(ok("{}"), status(503), ok("{}"))
			client, start := server.client(g), time.Now()
			g.Expect(get(t.Context(), client)).To(Succeed())
			server.all = during(c.lasts, c.prefix, c.answer)
			g.Expect(get(t.Context(), client)).To(c.want)
			g.Expect(time.Since(start)).To(about(c.takes))
			g.Expect(client.Clock().DownSince(start)).To(Equal(c.isOutage))
			g.Expect(client.Clock().DownSince(time.Now())).To(BeFalse())
		})
	}
}

func TestHealth(t *testing.T) {
	inBubble(t, "an address that never answers is given up sooner", func(t *testing.T, g Gomega) {
		start := time.Now()
		g.Expect((&fakeServer{all: refuses}).client(g).AwaitReachable(t.Context())).To(MatchError(ContainSubstring("connection refused")))
		g.Expect(time.Since(start)).To(about(20 * time.Second))
	})
	inBubble(t, "an unready server is reachable, but not ready", func(t *testing.T, g Gomega) {
		client, start := (&fakeServer{all: during(time.Hour, "/readyz", status(500))}).client(g), time.Now()
		g.Expect(client.AwaitReachable(t.Context())).To(Succeed())
		g.Expect(time.Since(start)).To(BeZero())
		g.Expect(client.AwaitReady(t.Context())).To(MatchError(errUnready))
	})
	inBubble(t, "one lost probe is no outage", func(t *testing.T, g Gomega) {
		lost := 0
		client := (&fakeServer{all: func(r *http.Request) (*http.Response, error) {
			if lost++; lost == 1 {
				return refuses(r)
			}
			return nil, nil
		}}).client(g)
		g.Expect(client.AwaitReady(t.Context())).To(Succeed())
		g.Expect(client.Clock().DownSince(time.Time{})).To(BeFalse())
	})
	inBubble(t, "a failed ping records the outage", func(t *testing.T, g Gomega) {
		client := (&fakeServer{all: refuses}).client(g)
		g.Expect(client.Ping(t.Context())).NotTo(Succeed())
		g.Expect(client.Clock().DownSince(time.Time{})).To(BeTrue())
	})
	inBubble(t, "no ping is sent before Retry-After has passed", func(t *testing.T, g Gomega) {
		client := (&fakeServer{all: during(time.Second, "/", statusWith(429, "", "5"))}).client(g)
		g.Expect(client.Ping(t.Context())).To(MatchError(clock.ErrThrottled))
		time.Sleep(4 * time.Second)
		g.Expect(client.Ping(t.Context())).To(MatchError(clock.ErrThrottled))
		time.Sleep(time.Second)
		g.Expect(client.Ping(t.Context())).To(Succeed())
	})
	for after, sent := range map[time.Duration]int{time.Millisecond: 1, 2 * time.Second: 2} {
		inBubble(t, "a 404 is final only if no restart fits in the "+after.String()+" since a probe", func(t *testing.T, g Gomega) {
			server := serve(status(404))
			client := server.client(g)
			g.Expect(client.AwaitReady(t.Context())).To(Succeed())
			time.Sleep(after)
			g.Expect(get(t.Context(), client)).To(MatchError(HavePrefix("HTTP 404")))
			g.Expect(server.received()).To(HaveLen(sent))
		})
	}
}
