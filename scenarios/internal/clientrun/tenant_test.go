package clientrun

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/apiserver"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

func twoTenants() (own, other *tenant) {
	c := &cluster{}
	c.resources.Store(&[]apiserver.Resource{configMaps()})
	tenants := newTenants(c)
	return <-tenants, <-tenants
}

func isolated(t *testing.T, own *tenant, method, path, body string) (call *proxy.Call) {
	handler, err := proxy.New(&rest.Config{Host: "http://localhost"}, func(c *proxy.Call) { call = c })
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	handler.ServeHTTP(nil, httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)))
	own.isolate(call)
	return call
}

func TestAWatchOfAllNamespacesShowsNoOtherTenant(t *testing.T) {
	g := NewWithT(t)
	own, other := twoTenants()
	query := isolated(t, own, http.MethodGet, "/api/v1/configmaps?watch=1&labelSelector=app", "").Query
	byLabel, err := labels.Parse(query.Get("labelSelector"))
	g.Expect(err).NotTo(HaveOccurred())
	byField := fields.ParseSelectorOrDie(query.Get("fieldSelector"))
	for namespace, shown := range map[string]bool{own.namespace: true, "default": true, other.namespace: false} {
		g.Expect(byLabel.Matches(labels.Set{"app": "a", tenantLabel: namespace})).To(Equal(shown), namespace)
		g.Expect(byField.Matches(fields.Set{"metadata.namespace": namespace})).To(Equal(shown), namespace)
	}
	g.Expect(byLabel.Matches(labels.Set{})).To(BeFalse(), "the program's own selector must still hold")
	g.Expect(isolated(t, own, http.MethodGet, "/api/v1/namespaces/"+own.namespace+"/configmaps", "").Query).To(BeEmpty())
}

func TestALeaseMovesToTheTenantAndIsTracked(t *testing.T) {
	g := NewWithT(t)
	own, _ := twoTenants()
	call := isolated(t, own, http.MethodPut, "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/a", "metadata: {namespace: kube-system}")
	g.Expect(call.URL.Path).To(HaveSuffix("/namespaces/" + own.namespace + "/leases/a"))
	g.Expect(io.ReadAll(call.Body)).To(MatchJSON(`{"metadata": {"namespace": "` + own.namespace + `"}}`))
	g.Expect(own.written).To(HaveKey(HaveField("Resource.Resource", "leases")))
}
