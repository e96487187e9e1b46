//go:build slow

package integration

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func TestSlowClientsWithLongWaitsAndOtherTypes(t *testing.T) {
	t.Parallel()
	target := startStreaming(t, "3.5.21", 0)
	tests := subtestGroup{running: make(chan struct{}, 8)}
	defer tests.Wait()

	// These are told from a long backoff only by waiting.
	expectCaught(t, &tests, target, map[flaw]caught{
		diesOnPlainText:  {"client/throttled": v.StoppedWatching, "client/unavailable": v.StoppedWatching},
		diesWhileItBeats: {"client/unavailable": v.StoppedWatching},
	})
	tests.run(t, "a program that pauses for a minute meets the fault, and passes", func(t *testing.T) {
		expectPasses(t, tryClient(t, target, scenarios.Client{Run: watcher{backoff: time.Minute}.run}, "*empty-watches"), report.BeliefFromEvents)
	})
	tests.run(t, "one that pauses for longer than is waited is not said to have stopped for good", func(t *testing.T) {
		result := tryClose(t, target, scenarios.Client{Run: watcher{backoff: time.Hour}.run})
		expectFailure(t, result, v.StoppedWatching)
		NewWithT(t).Expect(result.Message + result.Cause).To(And(ContainSubstring("within 2m10s"), ContainSubstring("pause"), Not(ContainSubstring("never"))))
	})
	tests.run(t, "a program that pings passes the slow scenarios", func(t *testing.T) {
		expectPasses(t, tryClient(t, target, scenarios.Client{Run: watcher{}.run}, "*stall", "*long-outage"), report.BeliefFromEvents)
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
	tests.run(t, "a namespace that is used again is as new", func(t *testing.T) { testNamespacesAreEmptied(t, target) })
	for _, path := range []string{
		"/api/v1/pods?labelSelector=app%3Dweb,tier", "/api/v1/namespaces/fixed/secrets?", "/api/v1/nodes?", "/api/v1/namespaces?",
		"/apis/apps/v1/namespaces/NS/deployments?", "/apis/batch/v1/jobs?", "/api/v1/services?", "/api/v1/persistentvolumeclaims?",
	} {
		tests.run(t, "objects are written for a program that watches "+path, func(t *testing.T) {
			expectPasses(t, tryClient(t, target, scenarios.Client{Run: watcher{path: path}.run}, "*missed-delete", "*split-event"), report.BeliefFromEvents)
		})
	}
}

// There are fewer namespaces than instances in a run with repeats.
func testNamespacesAreEmptied(t *testing.T, target scenarios.Target) {
	g, admin := NewWithT(t), kubernetes.NewForConfigOrDie(target.Config)
	var starts sync.Map
	target.Client = &scenarios.Client{TempDir: t.TempDir(), Run: func(ctx context.Context, env []string, stdout, stderr io.Writer) error {
		namespace := variable(env, "WATCHMATRIX_NAMESPACE")
		if _, again := starts.Swap(namespace, true); again {
			starts.Store("again", true)
			if found, err := admin.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{}); err != nil || len(found.Items) != 4 {
				t.Errorf("want only the 4 new objects in %s, got %d: %v", namespace, len(found.Items), err)
			}
		}
		return watcher{flaw: quitsAtTheStart}.run(ctx, env, stdout, stderr)
	}}
	session := open(t, target)
	list, err := scenarios.SelectFor([]report.Setting{"clients"}, nil, []string{"client/bad-start"})
	g.Expect(err).NotTo(HaveOccurred())
	for again := false; !again; _, again = starts.Load("again") {
		g.Expect(session.Run(t.Context(), list[0])).To(HaveField("Violation", v.ClientExited))
	}
}
