// Package apiservertest stands in for an API server in unit tests. It only says what it is and what it serves.
package apiservertest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"
)

// Server has pods, and widgets in two versions.
type Server struct {
	// Address and Version are what it says of itself.
	Address, Version string
	Metrics          string
}

func (s Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const watchable = `"verbs":["list","watch"],"namespaced":true`
	const widgets = `"resources":[{"name":"widgets","kind":"Widget","shortNames":["wd"],` + watchable + `}]`
	bodies := map[string]string{
		"/version": fmt.Sprintf(`{"gitVersion":"v%s"}`, s.Version),
		"/metrics": s.Metrics,
		"/api":     fmt.Sprintf(`{"versions":["v1"],"serverAddressByClientCIDRs":[{"serverAddress":%q}]}`, s.Address),
		"/api/v1": `{"groupVersion":"v1","resources":[{"name":"pods","kind":"Pod",` + watchable + `},{"name":"pods/log",` + watchable +
			`},{"name":"bindings","verbs":["create"]}]}`,
		"/apis": `{"groups":[{"name":"a.test","preferredVersion":{"groupVersion":"a.test/v2","version":"v2"},` +
			`"versions":[{"groupVersion":"a.test/v1","version":"v1"},{"groupVersion":"a.test/v2","version":"v2"}]}]}`,
		"/apis/a.test/v1": `{"groupVersion":"a.test/v1",` + widgets + `}`,
		"/apis/a.test/v2": `{"groupVersion":"a.test/v2",` + widgets + `}`,
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, cmp.Or(bodies[r.URL.Path], `{"metadata":{"resourceVersion":"1"}}`))
}

// Start serves until the test ends.
func Start(t *testing.T, handler http.Handler) *rest.Config {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}
