package integration

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/runner"
)

func TestCheckThroughAPanicARefusedCleanupAndARestart(t *testing.T) {
	t.Parallel()
	c := newUser(t).gatewayCluster()
	c.cleansUpAfterAPanic()
	c.namesTheCommandThatFinishesTheCleanUp()
	c.breakACRD()
	c.restartable().neverPassesThroughARestart()
}

func (c gatewayCluster) cleansUpAfterAPanic() {
	panicking := func(format string, args ...any) {
		if strings.Contains(fmt.Sprintf(format, args...), "consistent-watch/") {
			panic("a bug")
		}
	}
	ctx := c.t.Context()
	fleet, err := check.ReadFleet(ctx, check.Options{Kubeconfig: c.path("kubeconfig"), Resources: []string{"secrets"}, Write: true}, panicking)
	c.Expect(err).NotTo(HaveOccurred())
	live, err := runner.PlanLive(ctx, "", fleet)
	c.Expect(err).NotTo(HaveOccurred())
	c.Expect(fleet.Clusters[0].Run(ctx, live.Scenarios)).To(And(HaveField("Problem", ContainSubstring("a bug")), HaveField("Results", HaveLen(3))))
	c.Expect(c.leftovers()).To(BeEmpty())
}

func (c gatewayCluster) namesTheCommandThatFinishesTheCleanUp() {
	c.gateway("no deletes", true, func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "customresourcedefinitions")
		if refused {
			w.WriteHeader(http.StatusForbidden)
		}
		return refused
	})
	running := c.start("watchmatrix check --kubeconfig 'no deletes' --write --resource secrets --out left")
	c.Eventually(c.leftovers).Should(ContainElement(HavePrefix("Namespace")))
	c.Expect(running.process.Process.Signal(os.Interrupt)).To(Succeed())
	running.exits(130)
	left := c.leftovers()
	c.Expect(left).To(HaveExactElements(HavePrefix("CustomResourceDefinition ")))
	c.Expect(running.out()).To(ContainSubstring("kubectl '--kubeconfig=no deletes' --context=live delete --ignore-not-found crd/%s\n", strings.Fields(left[0])[1]))
}

func (c gatewayCluster) neverPassesThroughARestart() {
	var sweeping atomic.Bool
	c.gateway("midway", true, func(_ http.ResponseWriter, r *http.Request) bool {
		sweeping.CompareAndSwap(false, r.URL.Query().Has("watch"))
		return false
	})
	c.gateway("early", false, func(http.ResponseWriter, *http.Request) bool { return false })
	checks := map[string]*command{"midway": c.check("midway", "")}
	c.Eventually(sweeping.Load).Should(BeTrue())
	c.restartUntilThePortOpens()
	checks["early"] = c.check("early", "")

	for name, running := range checks {
		running.exits(1)
		outcomes := c.checkOutcomes(name + "-out")
		c.Expect(outcomes).To(HaveKeyWithValue("gadgets.example.test", report.Fail), running.transcript)
		delete(outcomes, "gadgets.example.test")
		delete(outcomes, "gadgets.v1.example.test")
		c.Expect(outcomes).To(HaveEach(report.Pass), running.transcript)
	}
}
