//go:build external

package integration

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// checksInARow are one after another, so that each meets the store's timers at another moment.
const checksInARow = 10

// keepBusy writes ten times a second, to a type that the check does not read, until it is stopped.
func (u *user) keepBusy(server *rest.Config) context.CancelFunc {
	ctx, stop := context.WithCancel(u.t.Context())
	server.QPS = -1
	namespaces := dynamic.NewForConfigOrDie(server).Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		label := fmt.Appendf(nil, `{"metadata": {"labels": {"at": "%d"}}}`, time.Now().UnixNano())
		_, _ = namespaces.Patch(ctx, "kube-public", types.MergePatchType, label, metav1.PatchOptions{})
	}, 100*time.Millisecond)
	return stop
}

func TestNightlyForecastsComeTrue(t *testing.T) {
	for _, store := range []string{"etcd: 3.5.12", "etcd: 3.5.21", "etcd: 3.6", "etcd: 3.5.21, etcdProxy: true"} {
		parallelSubtest(t, store, func(u *user) {
			pair := u.startCell("kubernetes: 1.33, " + store).startPair()
			u.writeKubeconfig("first", pair.APIServers()[0].Host)
			forecasts := map[report.Outlook]int{}
			forecast := func() {
				for range checksInARow {
					check := u.start("watchmatrix check --kubeconfig first --upgrade-to 1.34 --skip '*/idle'")
					status, verdict := check.status(), u.cell("_artifacts", "check").Forecast.Verdict
					u.Expect(map[report.Outlook]int{report.Safe: 0, report.Breaks: 1}).To(HaveKeyWithValue(verdict, status), check.transcript)
					forecasts[verdict]++
				}
			}
			forecast()
			stop := u.keepBusy(pair.APIServers()[1])
			forecast()
			stop()

			// What really happens is judged by writing, with none of the forecast's evidence.
			u.Expect(pair.RestartAPIServer(u.t.Context(), 0, "1.34")).To(Succeed())
			after := u.start("watchmatrix check --kubeconfig first --write --focus watchlist/stream,'*/most-recent','*/with-bookmarks'")
			happened := map[int]report.Outlook{0: report.Safe, 1: report.Breaks}[after.status()]
			u.t.Log(forecasts, "and then:", happened)
			u.Expect(forecasts).To(Equal(map[report.Outlook]int{happened: 2 * checksInARow}), after.transcript)
		})
	}
}

func TestNightlyHealthyPairsAlwaysPass(t *testing.T) {
	for _, kubernetes := range []string{"1.32", "1.33", "1.34", "1.35", "1.36"} {
		for _, etcd := range []string{"3.5.21", "3.6"} {
			parallelSubtest(t, kubernetes+" on "+etcd, func(u *user) {
				version := u.version(kubernetes)
				pair := u.liveCell(matrix.Cell{Kubernetes: version, Etcd: u.version(etcd)}).startPair()
				u.writeKubeconfig("one", pair.APIServers()[0].Host)
				endpoints := []string{"--kubeconfig one", u.balance(pair, "tcp"), u.balance(pair, "http")}
				for range checksInARow {
					var checks []*command
					for i, endpoint := range endpoints {
						checks = append(checks, u.start(fmt.Sprintf("watchmatrix check --strict %s --out endpoint-%d", endpoint, i)))
					}
					for _, check := range checks {
						check.exits(0)
					}
				}
			})
		}
	}
}

func TestNightlyCheckFindsARestoreOnOtherVersions(t *testing.T) {
	for _, kubernetes := range []string{"1.32", "1.34"} {
		t.Run(kubernetes, func(t *testing.T) { newUser(t).checkAfterARestore(kubernetes) })
	}
}

func TestNightlyCheckReportsNoRestoreUnderHeavyWrites(t *testing.T) {
	for _, kubernetes := range []string{"1.33", "1.36"} {
		t.Run(kubernetes, func(t *testing.T) {
			c := newUser(t).liveCluster(kubernetes, "3.6", "--etcd-compaction-interval=5s")
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			maps := c.admin.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace("default")
			var writes atomic.Int64
			for writer := range 8 {
				go wait.UntilWithContext(ctx, func(ctx context.Context) {
					name := fmt.Sprintf("busy-%d-%d", writer, writes.Add(1)%40)
					_, err := maps.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, `{"data": {"at": "%d"}}`, time.Now().UnixNano()), metav1.PatchOptions{})
					if err != nil {
						_ = c.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: " + name + "}}")
					} else if writes.Load()%3 == 0 {
						_ = maps.Delete(ctx, name, metav1.DeleteOptions{})
					}
				}, 10*time.Millisecond)
			}
			start := time.Now()
			for range 20 {
				c.run(0, "watchmatrix check")
				c.Expect(c.checkOutcomes("_artifacts")).To(HaveKeyWithValue("sweep/cache", report.Pass))
			}
			t.Logf("at least %.0f writes a second", float64(writes.Load())/time.Since(start).Seconds())
		})
	}
}

func TestNightlyTheForecastsStepsPassInTheirOrderOnly(t *testing.T) {
	u := newUser(t)
	u.SetDefaultEventuallyTimeout(4 * hangTimeout)
	c := u.startCell("kubernetes: 1.32, etcd: 3.5.12, etcdMembers: 3")
	forecast := u.run(1, "watchmatrix check --upgrade-to 1.34 --upgrade-etcd-to 3.6 --print-matrix"+c.etcdFlags())
	t.Log(forecast.transcript())
	u.write("path.yaml", forecast.out())
	const first, last = `- etcd: "3.5"`, `- etcd: "3.6"`
	u.write("etcd-last.yaml", strings.NewReplacer(first, "", last, first+"\n        "+last).Replace(forecast.out()))

	t.Log(u.run(0, "watchmatrix run --strict --matrix path.yaml").out())
	t.Log(u.run(1, "watchmatrix run --matrix etcd-last.yaml").out())

	u.Expect(u.report(defaultOutName).Cells[0].Results).To(ConsistOf(And(
		hasCause("etcd-too-old", report.RoleStore), HaveField("Step", HavePrefix("in step 2, to Kubernetes 1.34")))))
}
