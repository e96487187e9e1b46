//go:build slow

package integration

import "testing"

// BenchmarkKine times a kine cell beside an etcd cell in one run. The suites are the default ones but for load.
func BenchmarkKine(b *testing.B) {
	const servers = "--k8s 1.36 --etcd 3.6 --kine 0.17.8"
	u := newUser(b)
	u.run(0, "watchmatrix fetch "+servers)
	var kine, etcd float64
	for b.Loop() {
		u.run(0, "watchmatrix run --backend process --suite consistent-watch,watchlist,wildcard,storage "+servers)
		kine += float64(u.cell("_artifacts", "k8s-1.36_kine-0.17.8").DurationMS) / 1000
		etcd += float64(u.cell("_artifacts", "k8s-1.36_etcd-3.6").DurationMS) / 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(kine/float64(b.N), "kine-s")
	b.ReportMetric(etcd/float64(b.N), "etcd-s")
	b.ReportMetric(kine/etcd, "x-etcd")
}
