package process

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

func TestRelayHoldsAnswersAndLosesNone(t *testing.T) {
	g := gomega.NewWithT(t)
	asked := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		_, _ = w.Write([]byte("answer"))
	}))
	defer server.Close()
	r, err := startRelay(t.Context(), []child.Port{child.Port(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer r.close()

	release := r.hold()
	answers := make(chan string, 1)
	go func() {
		body, _ := child.Get(t.Context(), server.Client(), "http://"+r.ports[0].Address())
		answers <- string(body)
	}()
	g.Eventually(asked, time.Minute).Should(gomega.BeClosed())
	g.Consistently(answers).ShouldNot(gomega.Receive())
	release()
	g.Eventually(answers, time.Minute).Should(gomega.Receive(gomega.Equal("answer")))
}
