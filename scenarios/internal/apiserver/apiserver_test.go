package apiserver_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver/apiservertest"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func connect(t *testing.T, handler http.Handler) *wire.Client {
	client, err := wire.NewClient(apiservertest.Start(t, handler))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return client
}

func TestResourcesAreNamedAsKubectlNamesThem(t *testing.T) {
	g := NewWithT(t)
	all, err := apiserver.Resources(t.Context(), connect(t, apiservertest.Server{}))
	g.Expect(err).NotTo(HaveOccurred())
	named := func(name string) OmegaMatcher { return HaveField("Name", name) }
	g.Expect(all).To(HaveExactElements(named("pods"), named("widgets.a.test"), named("widgets.v1.a.test")))
	g.Expect(apiserver.Preferred(all)).To(Equal(all[:2]))
	for name, want := range map[string]bool{"wd": true, "Widget": true, "widgets.v2.a.test": true, "widgets.v1.a.test": false, "widgets.b.test": false} {
		g.Expect(all[1].Called(name)).To(Equal(want), name)
	}
}

func TestObserveReadsTheVersionAndTheGatesThatMatter(t *testing.T) {
	g := NewWithT(t)
	metrics := "kubernetes_feature_enabled{name=\"WatchList\"} 0\nkubernetes_feature_enabled{name=\"Other\"} 1\n"
	seen, err := apiserver.Observe(t.Context(), connect(t, apiservertest.Server{Version: "1.31.0+kcp-v0.26.0", Metrics: metrics}))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect([]string{seen.Kubernetes.Observed, seen.KCP.Observed}).To(Equal([]string{"1.31.0", "0.26.0"}))
	g.Expect(seen.Gates).To(Equal(map[string]bool{"WatchList": false}))
}

func TestReplicasAreFoundBehindEitherKindOfLoadBalancer(t *testing.T) {
	servers := []apiservertest.Server{{Address: "a", Version: "1.33.0"}, {Address: "b", Version: "1.34.0"}}
	var connections, requests sync.Map
	var next atomic.Int32
	for kind, pick := range map[string]func(*http.Request) int32{
		"per connection": func(r *http.Request) int32 {
			if n, known := connections.Load(r.RemoteAddr); known {
				return n.(int32)
			}
			n, _ := connections.LoadOrStore(r.RemoteAddr, next.Add(1))
			return n.(int32)
		},
		"per request": func(r *http.Request) int32 {
			count, _ := requests.LoadOrStore(r.RemoteAddr+r.URL.Path, &atomic.Int32{})
			return count.(*atomic.Int32).Add(1)
		},
	} {
		g := NewWithT(t)
		balancer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { servers[pick(r)%2].ServeHTTP(w, r) })
		found := apiserver.FindReplicas(t.Context(), connect(t, balancer))
		g.Expect(found.Count()).To(Equal(2), kind)
		g.Expect(found.PerRequest).To(Equal(kind == "per request"), kind)
		g.Expect(found.Components()).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b")), kind)
	}
}
