//go:build external

package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kindcluster "sigs.k8s.io/kind/pkg/cluster"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// BenchmarkOnKind times the default suites on one cell, and then kind only creating and deleting a cluster of the same images.
func BenchmarkOnKind(b *testing.B) {
	for _, etcd := range []string{"3.5.12", "3.6"} {
		b.Run("k8s-1.36_etcd-"+etcd, func(b *testing.B) {
			u := newKindUser(b)
			// kubeadm 1.36 cannot start etcd 3.5 unaided, so bare kind always gets 3.6.
			u.run(0, kindRun)
			images := u.cell("_artifacts", kindCell).Environment
			var ours, theirs time.Duration
			for b.Loop() {
				started := time.Now()
				u.run(0, "watchmatrix run --backend kind --k8s 1.36 --etcd "+etcd)
				ours += time.Since(started)

				started = time.Now()
				u.createAndDeleteBare(images)
				theirs += time.Since(started)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()/float64(b.N), "watchmatrix-s")
			b.ReportMetric(theirs.Seconds()/float64(b.N), "kind-s")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-kind")
		})
	}
}

// createAndDeleteBare sets only what a locally built node cannot start without.
func (u *user) createAndDeleteBare(images report.Environment) {
	provider := kindcluster.NewProvider(kindcluster.ProviderWithPodman())
	u.Expect(provider.Create("bare", kindcluster.CreateWithKubeconfigPath(u.path("bare")), kindcluster.CreateWithV1Alpha4Config(&v1alpha4.Cluster{
		Nodes:      []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole, Image: images.Kubernetes.Image}},
		Networking: v1alpha4.Networking{DisableDefaultCNI: true, KubeProxyMode: "none"},
		KubeadmConfigPatches: []string{
			"kind: ClusterConfiguration\netcd: {local: {imageRepository: localhost/watchmatrix, imageTag: " + images.Etcd.Observed + "}}",
			"kind: KubeletConfiguration\nfailCgroupV1: false",
		},
	}))).To(Succeed())
	u.Expect(provider.Delete("bare", u.path("bare"))).To(Succeed())
}
