//go:build slow

package scenarios_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func TestSlowClients(t *testing.T) {
	t.Parallel()
	target := startStreaming(t, "3.5.21", 0)
	tests := sideBySide{slots: make(chan struct{}, 10)}
	defer tests.Wait()

	tests.run(t, "a program that pings passes the slow scenarios", func(t *testing.T) {
		expectSound(t, tryClient(t, target, scenarios.Client{Run: watcher{}.run}, "*stall", "*long-outage"), report.BeliefFromEvents)
	})
	tests.run(t, "without HTTP/2, it never notices a stall", func(t *testing.T) {
		expectFailure(t, tryClient(t, target, scenarios.Client{Run: watcher{http1: true}.run}, "*stall")["client/stall"], v.StoppedWatching)
	})
	tests.run(t, "a controller that stops working fails", func(t *testing.T) {
		result := tryClose(t, target, scenarios.Client{
			Run: controller{t: t, limit: 4}.run, Verify: allMirrored, Apply: objectsIn(t, widgets),
			Samples: objectsIn(t, "{apiVersion: example.test/v1, kind: Widget, spec: {}}"),
		})
		expectFailure(t, result, v.WrongBelief)
		NewWithT(t).Expect(result.Message).To(ContainSubstring("no ConfigMap"))
	})
}
