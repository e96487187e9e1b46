package integration

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/check"
)

func TestCheckThroughAPanicARefusedCleanupAndARestart(t *testing.T) {
	t.Parallel()
	c := newUser(t).gatewayCluster()
	c.cleansUpAfterAPanic()
	c.namesTheCommandThatFinishesTheCleanUp()
	c.breakACRD()
	c.restartable().neverPassesThroughARestart()
}

// panicsAt is a terminal that shows a bug once, at the first line with the word.
type panicsAt struct{ word string }

func (p *panicsAt) Write(line []byte) (int, error) {
	if p.word != "" && strings.Contains(string(line), p.word) {
		p.word = ""
		panic("a bug")
	}
	return len(line), nil
}

func (c gatewayCluster) cleansUpAfterAPanic() {
	options := check.Options{Access: check.Access{Kubeconfig: c.path("kubeconfig")}, Resources: []string{"secrets"}, Write: true}
	live, err := check.NewFleet(c.t.Context(), check.FleetOptions{Options: options}, &panicsAt{"consistent-watch/"})
	c.Expect(err).NotTo(HaveOccurred())
	c.Expect(live.Connect(c.t.Context())).To(Succeed())
	c.Expect(live.Run(c.t.Context(), live.Plan(""))).To(ConsistOf(And(HaveField("Problem", ContainSubstring("a bug")), HaveField("Results", HaveLen(3)))))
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
