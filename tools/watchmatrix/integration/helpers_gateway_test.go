package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios"
)

// gatewayCluster is checked through gateways. Its user "tenant" has every permission, but by RBAC, which a server
// that is starting has yet to load.
type gatewayCluster struct {
	liveCluster
	config     *rest.Config
	server     scenarios.Replica
	restarting *sync.Mutex
	restarts   *atomic.Int32
}

func (u *user) gatewayCluster() gatewayCluster {
	live := u.liveCluster("1.33", "3.5.21", "--feature-gates=WatchList=true")
	live.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: tenant},
		roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: tenant}]}`)
	return gatewayCluster{live, live.cluster.Target().Config, nil, &sync.Mutex{}, &atomic.Int32{}}
}

// restartable leads the gateways to a further API server, as the cluster's own cannot be restarted.
func (c gatewayCluster) restartable() gatewayCluster {
	server, err := c.cluster.Target().Replicas.StartReplica(c.t.Context())
	c.Expect(err).NotTo(HaveOccurred())
	c.server, c.config = server, server.Config()
	c.t.Cleanup(func() {
		c.restarting.Lock()
		server.Stop()
	})
	return c
}

// restart returns at once. A restart that is under way stands for this one too.
func (c gatewayCluster) restart() {
	if !c.restarting.TryLock() {
		return
	}
	c.restarts.Add(1)
	go func() {
		defer c.restarting.Unlock()
		if err := c.server.Restart(context.Background()); err != nil {
			c.t.Errorf("restarting the API server: %v", err)
		}
	}()
}

// restartUntilThePortOpens returns at the new server's first handshake, while it is still starting.
func (c gatewayCluster) restartUntilThePortOpens() {
	trust, err := rest.TLSConfigFor(c.config)
	c.Expect(err).NotTo(HaveOccurred())
	dial := func() error {
		connection, err := (&tls.Dialer{Config: trust}).DialContext(c.t.Context(), "tcp", c.address().Host)
		if err == nil {
			err = connection.Close()
		}
		return err
	}
	c.restart()
	c.Eventually(dial).ShouldNot(Succeed())
	c.Eventually(dial).Should(Succeed())
}

func (c gatewayCluster) address() *url.URL {
	address, err := url.Parse(c.config.Host)
	c.Expect(err).NotTo(HaveOccurred())
	return address
}

// breakACRD leaves an object at an old version, and a conversion webhook that is dead.
func (c gatewayCluster) breakACRD() {
	c.apply(crdManifest("Gadget", "Cluster"))
	c.Eventually(func() error {
		return c.create("{apiVersion: example.test/v1, kind: Gadget, metadata: {name: old}, spec: {size: 1}}")
	}).Should(Succeed())
	webhook := httptest.NewUnstartedServer(http.NotFoundHandler())
	webhook.Config.ErrorLog = log.New(io.Discard, "", 0)
	webhook.StartTLS() // with a certificate that the API server does not trust
	c.t.Cleanup(webhook.Close)
	const anything = `"served": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}`
	patch := fmt.Sprintf(`{"spec": {"versions": [{"name": "v1", "storage": false, %[1]s}, {"name": "v2", "storage": true, %[1]s}],
		"conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"url": %q}}}}}`, anything, webhook.URL)
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	c.Expect(c.admin.Resource(crds).Patch(c.t.Context(), "gadgets.example.test", types.MergePatchType, []byte(patch), metav1.PatchOptions{})).
		Error().NotTo(HaveOccurred())
}

func (c gatewayCluster) proxy() *httputil.ReverseProxy {
	proxy := httputil.NewSingleHostReverseProxy(c.address())
	var err error
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.config))
	c.Expect(err).NotTo(HaveOccurred())
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

// gateway serves the API server, and writes a kubeconfig of that name. Each request goes to intercept first, which may answer it.
func (c gatewayCluster) gateway(name string, http2 bool, intercept func(http.ResponseWriter, *http.Request) (answered bool)) *httptest.Server {
	proxy := c.proxy()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	server.EnableHTTP2, server.Config.ErrorLog = http2, proxy.ErrorLog
	server.StartTLS()
	c.t.Cleanup(server.Close)
	c.writeKubeconfig(name, server.URL)
	return server
}

func (c gatewayCluster) check(name, flags string) *command {
	return c.start(fmt.Sprintf("watchmatrix check --kubeconfig %[1]s --as tenant --out %[1]s-out %s", name, flags))
}
