package relay_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/relay"
)

// relayed starts a relay to a server that answers one request, and closes asked when it comes.
func relayed(t *testing.T, responses *relay.Gate) (r *relay.Relay, asked chan struct{}) {
	asked = make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		_, _ = w.Write([]byte("answer"))
	}))
	t.Cleanup(server.Close)
	r, err := relay.Start(t.Context(), func(string) relay.Route {
		return relay.Route{Address: server.Listener.Addr().String(), Responses: []*relay.Gate{responses}}
	}, nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(r.Close)
	return r, asked
}

func TestHeldResponseArrivesWholeOnRelease(t *testing.T) {
	g := NewWithT(t)
	var responses relay.Gate
	r, asked := relayed(t, &responses)

	responses.HoldAfter(time.Now())
	answers := make(chan string, 1)
	go func() {
		body, _ := child.Get(t.Context(), http.DefaultClient, "http://"+r.Port().Address())
		answers <- string(body)
	}()
	g.Eventually(asked, time.Minute).Should(BeClosed())
	g.Consistently(answers).ShouldNot(Receive())
	responses.Open()
	g.Eventually(answers, time.Minute).Should(Receive(Equal("answer")))
}

func TestRelayNoticesAClientAndDropsItAtClose(t *testing.T) {
	g := NewWithT(t)
	r, _ := relayed(t, &relay.Gate{})
	g.Expect(r.Used()).To(BeFalse())

	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.Port().Address())
	g.Expect(err).NotTo(HaveOccurred())
	defer client.Close()
	g.Eventually(r.Used, time.Minute).Should(BeTrue())

	r.Close()
	g.Expect(client.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
	g.Expect(io.ReadAll(client)).To(BeEmpty())
}

func TestACutGateLetsNoRequestThroughUntilItIsOpened(t *testing.T) {
	g := NewWithT(t)
	var gate relay.Gate
	r, _ := relayed(t, &gate)
	gate.Cut()
	g.Expect(child.Get(t.Context(), http.DefaultClient, "http://"+r.Port().Address())).Error().To(HaveOccurred())
	gate.Open()
	g.Expect(child.Get(t.Context(), http.DefaultClient, "http://"+r.Port().Address())).To(BeEquivalentTo("answer"))
}
