package integration

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
	v "github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

func TestCustomScenario(t *testing.T) {
	t.Parallel()
	g, cell := NewWithT(t), startStreaming(t, "3.5.21", 0)
	finds := func(target scenarios.Target, suffix string, disruptive bool) report.Result {
		return open(t, target).Run(t.Context(), scenarios.Custom{
			Name: "finds", Disruptive: disruptive,
			Run: func(ctx context.Context, g Gomega, server *rest.Config, namespace string) {
				g.Expect(kubernetes.NewForConfigOrDie(server).CoreV1().Namespaces().Get(ctx, namespace+suffix, metav1.GetOptions{})).NotTo(BeNil())
			},
		}.Scenario())
	}
	live := scenarios.Target{Config: cell.Config}

	g.Expect(finds(live, "", false)).To(And(HaveField("Scenario", BeEquivalentTo("custom/finds")), HaveField("Outcome", report.Pass)))
	g.Expect(finds(cell, "", true).Outcome).To(Equal(report.Pass))
	g.Expect(finds(live, "", true).Outcome).To(Equal(report.Skip))
	failure := finds(live, "-absent", false)
	expectFailure(t, failure, v.AssertionFailed)
	g.Expect(failure.Message).To(ContainSubstring(`-absent" not found`))
}
