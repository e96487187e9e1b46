package integration

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestCheckNamesTheFaultyComponent(t *testing.T) {
	t.Parallel()
	c := newUser(t).gatewayCluster()
	c.apply(crdManifest("Widget", "Cluster"))
	c.Eventually(func() error {
		return c.create("{apiVersion: example.test/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}")
	}).Should(Succeed())
	always := func(*http.Request) bool { return true }
	cases := map[string]struct {
		when          func(*http.Request) bool
		flags         string
		want          OmegaMatcher
		fix, compared string
	}{
		"gzip": {
			func(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") }, "--resource secrets",
			hasCause("front-compresses", report.RoleFront), "gzip off", "without gzip it passes",
		},
		"http2": {
			func(r *http.Request) bool { return r.ProtoMajor == 2 }, "--resource secrets",
			hasCause("front-breaks-http2", report.RoleFront), "HTTP/1.1", "without gzip it fails too; over HTTP/1.1 it passes",
		},
		"custom": {
			func(r *http.Request) bool { return strings.Contains(r.URL.Path, "widgets") }, "--resource widgets",
			hasCause("watch-broken", report.RoleAPIServer), "CustomResourceDefinition", "on a built-in type it passes",
		},
		"direct":    {always, "--resource secrets --direct kubeconfig", hasCause("front-breaks-watch", report.RoleFront), "reverse proxy's log", "directly at the API server, it passes"},
		"unsettled": {always, "--resource secrets", hasCause("watch-broken", ""), "--direct", "over HTTP/1.1 it fails too"},
	}
	running := map[string]*command{}
	for name, test := range cases {
		c.gateway(name, true, func(w http.ResponseWriter, r *http.Request) bool {
			refused := r.URL.Query().Has("timeoutSeconds") && test.when(r)
			if refused {
				w.WriteHeader(http.StatusMethodNotAllowed)
			}
			return refused
		})
		running[name] = c.check(name, test.flags)
	}
	for name, test := range cases {
		c.Expect(running[name].exits(1).out()).To(And(ContainSubstring("request-refused"), ContainSubstring(test.compared)))
		c.Expect(c.failures(name+"-out")).To(HaveExactElements(And(test.want, HaveField("Remedy", ContainSubstring(test.fix)))), running[name].transcript)
	}
	c.findsTheFaultyOneOfTwoServers()
}

func (c gatewayCluster) findsTheFaultyOneOfTwoServers() {
	second := c.restartable()
	toFirst, toSecond := c.proxy(), second.proxy()
	// The balancer gives the servers a connection each in turn.
	type turn struct{}
	var connections atomic.Int32
	balancer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Context().Value(turn{}) == int32(1):
			toFirst.ServeHTTP(w, r)
		case r.URL.Query().Has("sendInitialEvents"):
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			toSecond.ServeHTTP(w, r)
		}
	}))
	balancer.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, turn{}, connections.Add(1)%2)
	}
	balancer.EnableHTTP2 = true
	balancer.StartTLS()
	defer balancer.Close()
	c.writeKubeconfig("balanced", balancer.URL)
	c.check("balanced", "--focus sweep/replicas").exits(1)
	c.Expect(c.cell("balanced-out", "check").Components).To(HaveLen(2))
	c.Expect(c.failures("balanced-out")).To(HaveExactElements(And(
		HaveField("Part", report.RoleAPIServer), HaveField("Message", MatchRegexp(`^at %s 1\.33\.\d+, of 2 API servers seen`, second.address().Host)))))
}
