//go:build setups

package main

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Over HTTP/1.1, haproxy keeps a watch whose client has gone until the server next sends something.
func TestSetupsKeepNoWatchOfACheck(t *testing.T) {
	// The longest that a check asks for is the idle watch of 65 s.
	const patience = 75 * time.Second
	for _, flags := range []string{"", "--write"} {
		setUp(t, "check "+flags, func(u *user) {
			server := u.stack("kubernetes: 1.34, etcd: 3.6, front: ../haproxy/start.sh ../haproxy/sound.cfg").cluster.Target().Direct
			before := u.openWatches(server)
			u.run(0, "env DISABLE_HTTP2=1 watchmatrix check "+flags)
			u.Eventually(u.openWatches, patience, time.Second).WithArguments(server).Should(BeNumerically("<=", before))
		})
	}
}

// openWatches goes by the API server's own metrics.
func (u *user) openWatches(server *rest.Config) (open int) {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(server).RESTClient().Get().AbsPath("/metrics").DoRaw(u.t.Context())
	u.Expect(err).NotTo(HaveOccurred())
	gauges := regexp.MustCompile(`(?m)^apiserver_longrunning_requests\{.*verb="WATCH".* (\d+)$`).FindAllSubmatch(metrics, -1)
	u.Expect(gauges).NotTo(BeEmpty(), "an API server has watches of its own")
	for _, gauge := range gauges {
		count, err := strconv.Atoi(string(gauge[1]))
		u.Expect(err).NotTo(HaveOccurred())
		open += count
	}
	return open
}
