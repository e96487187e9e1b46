//go:build external

package integration

import (
	"bytes"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Over HTTP/1.1, haproxy keeps a watch whose client has gone until the server next sends something.
func TestNightlyCheckLeavesNoWatchOpenBehindAProxy(t *testing.T) {
	// The longest that a check asks for is the idle watch of 65 s.
	const longestWatch = 75 * time.Second
	for _, flags := range []string{"", "--write"} {
		parallelSubtest(t, "check "+flags, func(u *user) {
			server := u.startCell("kubernetes: 1.34, etcd: 3.6, front: ../haproxy/start.sh ../haproxy/sound.cfg").cluster.Target().Direct
			before := u.openWatches(server)
			u.run(0, "env DISABLE_HTTP2=1 watchmatrix check "+flags)
			u.Eventually(u.openWatches, longestWatch, time.Second).WithArguments(server).Should(BeNumerically("<=", before))
		})
	}
}

// openWatches goes by the API server's own metrics.
func (u *user) openWatches(server *rest.Config) (open float64) {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(server).RESTClient().Get().AbsPath("/metrics").DoRaw(u.t.Context())
	u.Expect(err).NotTo(HaveOccurred())
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(metrics))
	u.Expect(err).NotTo(HaveOccurred())
	for _, series := range families["apiserver_longrunning_requests"].GetMetric() {
		for _, label := range series.GetLabel() {
			if label.GetName() == "verb" && label.GetValue() == "WATCH" {
				open += series.GetGauge().GetValue()
			}
		}
	}
	u.Expect(open).NotTo(BeZero(), "an API server has watches of its own")
	return open
}
