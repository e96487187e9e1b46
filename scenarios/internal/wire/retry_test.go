package wire

import (
	"context"
	"crypto/tls"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestWhichRequestsAreRetried(t *testing.T) {
	type script = []roundTripper
	fine := ok("{}")
	untrusted := func(*http.Request) (*http.Response, error) { return nil, &tls.CertificateVerificationError{} }
	for name, c := range map[string]struct {
		method        string
		script        script
		wantErr       string
		sent, counted int
	}{
		"gateway errors":               {"GET", script{status(502), status(503), status(504), fine}, "", 4, 3},
		"a refused connection":         {"GET", script{refuses, fine}, "", 2, 1},
		"a broken body":                {"GET", script{breaksAfter("{"), fine}, "", 2, 1},
		"a body that ends too early":   {"GET", script{ok("{"), fine}, "", 2, 1},
		"a 503 that persists":          {"GET", script{status(503)}, "HTTP 503", 7, 6},
		"a 429 is not counted":         {"GET", script{status(429), fine}, "", 2, 0},
		"a 500 for a write":            {"POST", script{status(500), fine}, "", 2, 1},
		"a 401, once":                  {"GET", script{status(401)}, "HTTP 401", 2, 0},
		"a 403, once":                  {"GET", script{status(403)}, "HTTP 403", 2, 0},
		"a 404, once":                  {"GET", script{status(404)}, "HTTP 404", 2, 0},
		"a 403 after a 429, once":      {"GET", script{status(429), status(403), fine}, "", 3, 0},
		"not a 500 for a read":         {"GET", script{status(500), fine}, "HTTP 500", 1, 0},
		"not a 410":                    {"GET", script{status(410), fine}, "HTTP 410", 1, 0},
		"not a cache that is behind":   {"GET", script{statusWith(504, "Too large resource version", "1"), fine}, "HTTP 504", 1, 0},
		"not a malformed body":         {"GET", script{ok("<html>"), fine}, "not JSON", 1, 0},
		"not a redirect":               {"GET", script{status(302), fine}, "HTTP 302", 1, 0},
		"not an untrusted certificate": {"GET", script{untrusted, fine}, "tls: ", 1, 0},
		"not after an hour":            {"GET", script{statusWith(429, "initializing", "3600"), fine}, "HTTP 429", 1, 0},
	} {
		inBubble(t, name, func(t *testing.T, g Gomega) {
			server, start := serve(c.script...), time.Now()
			ctx, trace := WithTrace(t.Context())
			err := server.client(g).Do(ctx, Request{Method: c.method, Path: "/things"}, new(any))
			if c.wantErr == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(c.wantErr)))
			}
			g.Expect(server.received()).To(HaveLen(c.sent))
			g.Expect(trace.Stats().Retries).To(Equal(c.counted))
			g.Expect(trace.Stats().LastDelay.IsZero()).To(Equal(c.sent == 1), "a retry is a delay")
			g.Expect(time.Since(start)).To(BeNumerically("<", 4*time.Second))
		})
	}
}

func get(ctx context.Context, client *Client) error {
	return client.Do(ctx, Request{Path: "/things"}, nil)
}

func TestThrottling(t *testing.T) {
	inBubble(t, "ends a request after 30 s", func(t *testing.T, g Gomega) {
		start := time.Now()
		g.Expect(get(t.Context(), serve(status(429)).client(g))).To(MatchError(HavePrefix("HTTP 429")))
		g.Expect(time.Since(start)).To(about(30 * time.Second))
	})
	for message, wait := range map[string]time.Duration{"Too many requests": 5 * time.Second, "storage is (re)initializing": 0} {
		inBubble(t, message+" delays other requests by "+wait.String(), func(t *testing.T, g Gomega) {
			client, start := serve(statusWith(429, message, "5"), ok("{}")).client(g), time.Now()
			first := make(chan error)
			go func() { first <- get(t.Context(), client) }()
			synctest.Wait()
			g.Expect(get(t.Context(), client)).To(Succeed())
			g.Expect(time.Since(start)).To(Equal(wait))
			g.Expect(<-first).To(Succeed())
			g.Expect(time.Since(start)).To(Equal(5 * time.Second))
		})
	}
	inBubble(t, "by the client's own QPS is a delay", func(t *testing.T, g Gomega) {
		client, start := serve(ok("{}")).client(g).WithQPS(1), time.Now()
		ctx, trace := WithTrace(t.Context())
		g.Expect([]error{get(ctx, client), get(ctx, client)}).To(HaveEach(Succeed()))
		g.Expect(trace.Stats().LastDelay.Sub(start)).To(Equal(time.Second))
	})
}

func TestAnOuterTraceCountsRetriesButNoDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		ctx, outer := WithTrace(t.Context())
		ctx, _ = WithTrace(ctx)
		g.Expect(get(ctx, serve(status(503), ok("{}")).client(g))).To(Succeed())
		g.Expect(outer.Stats()).To(And(HaveField("Retries", 1), HaveField("LastDelay", BeZero())))
	})
}
