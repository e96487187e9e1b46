package wildcard

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
)

// echoTransport answers with the request that it got.
type echoTransport struct{}

func (echoTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return &http.Response{Request: request, Body: http.NoBody}, nil
}

func TestTheBalancerSendsWatchesToTheLaggingReplicaUnlessItIsDown(t *testing.T) {
	g := NewWithT(t)
	replicas := &pair{fresh: &pairMember{host: "fresh"}, lagging: &pairMember{host: "lagging"}}
	hosts := func() (listAndWatch []string) {
		for _, path := range []string{"/pods", "/pods?watch=true"} {
			response, err := balancer{replicas, echoTransport{}}.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(response.Body.Close()).To(Succeed())
			listAndWatch = append(listAndWatch, response.Request.URL.Host)
		}
		return listAndWatch
	}

	g.Expect(hosts()).To(HaveExactElements("fresh", "lagging"))
	replicas.lagging.down.Store(true)
	g.Expect(hosts()).To(HaveExactElements("fresh", "fresh"))
	replicas.lagging.down.Store(false)
	replicas.fresh.down.Store(true)
	g.Expect(hosts()).To(HaveExactElements("lagging", "lagging"))
}
