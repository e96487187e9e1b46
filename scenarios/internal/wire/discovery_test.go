package wire

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// discoverable serves the core group and a.test, whose own discovery is answered by group.
func discoverable(group roundTripper) *fakeServer {
	return serve(func(r *http.Request) (*http.Response, error) {
		switch r.URL.Path {
		case "/api":
			return ok(`{"kind":"APIVersions"}`)(r)
		case "/apis":
			return ok(`{"kind":"APIGroupList","groups":[{"name":"a.test","versions":[{"groupVersion":"a.test/v1","version":"v1"}]}]}`)(r)
		}
		return group(r)
	})
}

func TestDiscovery(t *testing.T) {
	served := ok(`{"kind":"APIResourceList","groupVersion":"a.test/v1","resources":[{"name":"things"}]}`)
	inBubble(t, "retries a group that fails for two seconds", func(t *testing.T, g Gomega) {
		server := discoverable(served)
		server.all = during(2*time.Second, "/apis/a.test", status(503))
		found, err := server.client(g).Discover(t.Context())
		g.Expect(found, err).To(And(HaveField("Lists", HaveLen(1)), HaveField("Failed", BeEmpty())))
	})
	inBubble(t, "names a group that stays down, and counts no retry", func(t *testing.T, g Gomega) {
		ctx, trace := WithTrace(t.Context())
		found, err := discoverable(status(503)).client(g).Discover(ctx)
		g.Expect(found, err).To(HaveField("Failed", HaveLen(1)))
		g.Expect(trace.Stats().Retries).To(BeZero())
	})
	inBubble(t, "gives the server's error", func(t *testing.T, g Gomega) {
		_, err := serve(status(500)).client(g).Discover(t.Context())
		g.Expect(Code(err)).To(Equal(500))
	})
	inBubble(t, "does not believe a server that restarted meanwhile", func(t *testing.T, g Gomega) {
		var asked, probed atomic.Int32
		server := discoverable(func(r *http.Request) (*http.Response, error) {
			if asked.Add(1) == 1 {
				return ok(`{"kind":"APIResourceList","groupVersion":"a.test/v1"}`)(r)
			}
			return served(r)
		})
		server.all = func(r *http.Request) (*http.Response, error) {
			if r.URL.Path == "/readyz" && asked.Load() == 1 && probed.Add(1) == 1 {
				return status(500)(r)
			}
			return nil, nil
		}
		found, err := server.client(g).Discover(t.Context())
		g.Expect(found.Lists, err).To(ConsistOf(HaveField("APIResources", HaveLen(1))))
	})
	inBubble(t, "refuses an endless response by name", func(t *testing.T, g Gomega) {
		_, err := serve(ok(strings.Repeat(" ", maxObjectBytes+2))).client(g).Discover(t.Context())
		g.Expect(err).To(MatchError("malformed answer: the answer to /api is larger than 16 MiB"))
	})
}
