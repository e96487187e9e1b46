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
)

func TestSlowKCPShowsNamesakesOfSeveralWorkspacesInBothViews(t *testing.T) {
	g, ctx := gomega.NewWithT(t), t.Context()
	cell := matrix.Cell{APIServerArgs: []string{"--feature-gates=WatchList=true"}}
	g.Expect(cell.KCP.UnmarshalText([]byte("0.26"))).To(gomega.Succeed())
	g.Expect(cell.Etcd.UnmarshalText([]byte("3.5.21"))).To(gomega.Succeed())
	c, err := e2e.Start(ctx, cell, e2e.Options{Backend: e2e.Process})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { g.Expect(c.Stop(context.Background())).To(gomega.Succeed()) })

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
	}
}
