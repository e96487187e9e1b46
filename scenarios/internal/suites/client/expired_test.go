package client

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/proxy"
)

func getPods(t *testing.T, query string) *proxy.Call {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/api/v1/pods?"+query, nil)
	pods := proxy.RequestInfo{Resource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}}
	return &proxy.Call{Request: request, Query: request.URL.Query(), RequestInfo: pods}
}

func TestOnlyAWatchThatResumesFromACompactedResourceVersionExpires(t *testing.T) {
	for query, want := range map[string]bool{
		"watch=true&resourceVersion=9":                        true,
		"watch=true&resourceVersion=10":                       false,
		"watch=true&resourceVersion=0":                        false,
		"watch=true":                                          false,
		"resourceVersion=9":                                   false,
		"watch=true&resourceVersion=9&sendInitialEvents=true": false,
	} {
		NewWithT(t).Expect(resumesBefore(getPods(t, query), 10)).To(Equal(want), query)
	}
}

func TestOnlyTheFirstContinueTokenExpires(t *testing.T) {
	g, pages := NewWithT(t), &expiringPages{written: make(chan struct{})}
	close(pages.written)
	forwarded := func(query string) string {
		call := getPods(t, query)
		_, refused := pages.refuse(call)
		g.Expect(refused).To(BeFalse(), query)
		return call.Query.Encode()
	}

	g.Expect(forwarded("limit=500&resourceVersion=0")).To(Equal("limit=2"), "a cache would ignore the limit")
	for range 2 {
		refusal, refused := pages.refuse(getPods(t, "continue=first"))
		g.Expect(refused).To(BeTrue())
		g.Expect(refusal.Code).To(Equal(http.StatusGone))
	}
	g.Expect(forwarded("limit=500")).To(Equal("limit=500"))
	g.Expect(forwarded("continue=second")).To(Equal("continue=second"))
}
