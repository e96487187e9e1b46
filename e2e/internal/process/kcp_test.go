//go:build slow

package process_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func startKCP(t *testing.T, etcd string) *e2e.Cluster {
	g := gomega.NewWithT(t)
	cell := matrix.Cell{APIServerArgs: []string{"--feature-gates=WatchList=true"}}
	g.Expect(cell.KCP.UnmarshalText([]byte("0.26"))).To(gomega.Succeed())
	g.Expect(cell.Etcd.UnmarshalText([]byte(etcd))).To(gomega.Succeed())
	c, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { g.Expect(c.Stop(context.Background())).To(gomega.Succeed()) })
	return c
}

type oneView scenarios.Wildcard

func (v oneView) Wildcards(context.Context) ([]scenarios.Wildcard, error) {
	return []scenarios.Wildcard{scenarios.Wildcard(v)}, nil
}

// A scenario stops at the first view that fails, so each is given alone.
func TestSlowKCPOnOldEtcdFailsInEachView(t *testing.T) {
	t.Parallel()
	g, target := gomega.NewWithT(t), startKCP(t, "3.5.12").Target()
	views, err := target.LogicalClusters.Wildcards(t.Context())
	g.Expect(views, err).To(gomega.HaveLen(2))
	bareWatch, err := scenarios.Select(nil, []string{"wildcard/most-recent"})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	for _, view := range views {
		target.LogicalClusters = oneView(view)
		session, err := scenarios.Open(t.Context(), target)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		result := session.Run(t.Context(), bareWatch[0])
		g.Expect(result.Violation).To(gomega.BeEquivalentTo("too-large-resource-version"), result.Message)
		g.Expect(result.Evidence.Request).To(gomega.ContainSubstring(view.Subject.Resource.Resource + "?watch=true"))
	}
}

func TestSlowKCPShowsNamesakesOfSeveralWorkspacesInBothViews(t *testing.T) {
	t.Parallel()
	g, ctx, c := gomega.NewWithT(t), t.Context(), startKCP(t, "3.5.21")
	env := c.Environment()
	g.Expect(env.KCP.Observed).To(gomega.Equal("0.26.0"))
	g.Expect(env.KCP.Digest).To(gomega.HavePrefix("sha256:"))
	g.Expect(env.Gates).To(gomega.HaveKeyWithValue("WatchList", true))

	workspace, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	namespaces := dynamic.NewForConfigOrDie(workspace).Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	g.Expect(namespaces.Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})).Error().NotTo(gomega.HaveOccurred())

	views, err := c.Target().LogicalClusters.Wildcards(ctx)
	g.Expect(views, err).To(gomega.HaveLen(2))
	g.Expect(views[0].Config.Host).To(gomega.MatchRegexp(`^https://127\.0\.0\.1:\d+/clusters/\*$`))
	g.Expect(views[1].Config.Host).To(gomega.MatchRegexp(`^https://127\.0\.0\.1:\d+/services/apiexport/root/\w+/clusters/\*$`))
	for _, view := range views {
		g.Expect(view.Clusters).To(gomega.HaveLen(3))
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(view.Subject.Resource.GroupVersion().WithKind(view.Subject.Kind))
		object.SetName("namesake")
		for _, config := range view.Clusters {
			objects := dynamic.NewForConfigOrDie(config).Resource(view.Subject.Resource).Namespace(metav1.NamespaceDefault)
			g.Expect(objects.Create(ctx, object, metav1.CreateOptions{})).Error().NotTo(gomega.HaveOccurred())
		}

		everywhere := dynamic.NewForConfigOrDie(view.Config).Resource(view.Subject.Resource)
		list, err := everywhere.List(ctx, metav1.ListOptions{})
		g.Expect(err).NotTo(gomega.HaveOccurred())
		var found []string
		for _, item := range list.Items {
			if item.GetName() == object.GetName() {
				found = append(found, item.GetAnnotations()["kcp.io/cluster"])
			}
		}
		g.Expect(found).To(gomega.ConsistOf(slices.Collect(maps.Keys(view.Clusters))), view.Config.Host)

		session, err := scenarios.Open(ctx, scenarios.Target{Config: view.Config})
		g.Expect(err).NotTo(gomega.HaveOccurred())
		resources, err := session.Resources(ctx)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		session.Only(resources)
		sweep, _ := scenarios.SelectFor([]report.Setting{scenarios.LiveSetting}, nil, []string{"sweep/resource"})
		sweep[0].Needs = nil // it would need a live cluster
		g.Expect(scenarios.NewSchedule(sweep).Results(ctx, session, 0)).To(gomega.HaveEach(gomega.HaveField("Outcome", report.Pass)))
	}
}
