package proxy

import (
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestARequestIsReadAsAServerReadsIt(t *testing.T) {
	for line, want := range map[string]string{
		"GET /version":                                   "get   ",
		"GET /apis/apps/v1":                              "get   ",
		"GET /api/v1/pods?watch=False":                   "list pods  ",
		"GET /api/v1/pods?watch=0":                       "list pods  ",
		"GET /api/v1/pods?watch":                         "watch pods  ",
		"GET /apis/apps/v1/namespaces/a/jobs?watch=True": "watch jobs.apps a ",
		"GET /api/v1/watch/namespaces/a/pods/b":          "watch pods a b",
		"GET /api/v1/namespaces/a/pods/b/log?watch=1":    "get pods a b/log",
		"PUT /api/v1/namespaces/a/finalize":              "update namespaces  a/finalize",
		"DELETE /api/v1/namespaces/a/pods?watch=1":       "deletecollection pods a ",
	} {
		method, target, _ := strings.Cut(line, " ")
		request := httptest.NewRequestWithContext(t.Context(), method, target, nil)
		c := &Call{Request: request, Query: request.URL.Query(), RequestInfo: parseRequestInfo(request.URL.Path)}
		got := strings.Join([]string{c.Verb(), c.Resource.GroupResource().String(), c.Namespace, c.Name}, " ")
		NewWithT(t).Expect(got).To(Equal(want), line)
	}
}
