//go:build slow

// The scenarios that need this backend's further servers, each with a fault that it must catch.
// matrix/incidents.yaml has the upgrades that pass, and the faults that a cell's settings can make.
package process_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

func release(t *testing.T, text string) matrix.Version {
	v, err := matrix.ParseVersion(text)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return v
}

// targetOf starts the cell on Kubernetes 1.33, and by default on etcd 3.5.21.
func targetOf(t *testing.T, cell matrix.Cell) scenarios.Target {
	g := gomega.NewWithT(t)
	cell.Kubernetes, cell.Etcd = release(t, "1.33"), cmp.Or(cell.Etcd, release(t, "3.5.21"))
	store, err := binaries.New(binaries.Options{Source: binaries.Build})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	started, err := e2e.Start(t.Context(), cell, e2e.Options{Backend: e2e.Process, Binaries: store})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { g.Expect(started.Stop(context.Background())).To(gomega.Succeed()) })
	return started.Target()
}

func verdict(t *testing.T, target scenarios.Target, id string) report.Result {
	g := gomega.NewWithT(t)
	selected, err := scenarios.Select(nil, []string{id})
	g.Expect(selected, err).To(gomega.HaveLen(1))
	session, err := scenarios.Open(t.Context(), target)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	result := session.Run(t.Context(), selected[0])
	t.Logf("%s: %s %s: %s %q", id, result.Outcome, result.Violation, result.Message, result.Notes)
	return result
}

func endsIn(outcome report.Outcome, message string) types.GomegaMatcher {
	return gomega.And(gomega.HaveField("Outcome", outcome), gomega.HaveField("Message", gomega.MatchRegexp(message)))
}

func failsWith(code report.Violation, cause report.CauseID, message string) types.GomegaMatcher {
	return gomega.And(endsIn(report.Fail, message), gomega.HaveField("Violation", code), gomega.HaveField("CauseID", cause))
}

type dialerFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (f dialerFunc) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return f(ctx, network, address)
}

func TestSlowMembersFailUntilMended(t *testing.T) {
	t.Parallel()
	g := gomega.NewWithT(t)
	const id = "storage/members"
	withSecond := func(member matrix.EtcdMember) scenarios.Target {
		return targetOf(t, matrix.Cell{EtcdMembers: []matrix.EtcdMember{{}, member, {}}})
	}
	g.Expect(verdict(t, withSecond(matrix.EtcdMember{Version: release(t, "3.5.12")}), id)).To(
		failsWith("mixed-versions", "member-left-behind", `^member etcd-2 runs 3.5.12, while member etcd-1 runs 3.5.21$`))
	g.Expect(verdict(t, withSecond(matrix.EtcdMember{AdvertiseHost: "other.localhost"}), id)).To(
		failsWith("member-certificate", "member-name-uncovered", `^member etcd-2 advertises https://other.localhost:`))

	mended := withSecond(matrix.EtcdMember{AdvertiseHost: "localhost"})
	g.Expect(verdict(t, mended, id)).To(endsIn(report.Pass, "^$"))

	secondGives := func(err error) scenarios.Target {
		faulty := mended
		faulty.MemberDialer = dialerFunc(func(ctx context.Context, network, address string) (net.Conn, error) {
			if strings.HasPrefix(address, "localhost:") {
				return nil, err
			}
			return mended.MemberDialer.DialContext(ctx, network, address)
		})
		return faulty
	}
	g.Expect(verdict(t, secondGives(syscall.ECONNREFUSED), id)).To(failsWith("member-unreachable", "member-not-there", `etcd-2 .* refuses`))
	g.Expect(verdict(t, secondGives(syscall.ETIMEDOUT), id)).To(endsIn(report.Error, `etcd-2 .* could not be read`))
}

func TestSlowSkipsSayWhy(t *testing.T) {
	t.Parallel()
	g := gomega.NewWithT(t)
	newest := targetOf(t, matrix.Cell{Etcd: release(t, "3.6"), EtcdProxy: true})
	g.Expect(verdict(t, newest, "storage/members")).To(endsIn(report.Skip, "proxy"))
	g.Expect(verdict(t, newest, "upgrade/rolling")).To(endsIn(report.Skip, "upgrade.to"))
	for _, id := range []string{"storage/members", "wildcard/replicas", "upgrade/rolling", "upgrade/progress-support", "upgrade/restore"} {
		g.Expect(verdict(t, scenarios.Target{Config: newest.Config}, id)).To(endsIn(report.Skip, "^the target"))
	}
	g.Expect(verdict(t, targetOf(t, matrix.Cell{}), "upgrade/progress-support")).To(endsIn(report.Skip, "WatchList"))
}

func TestSlowUpgradeToTheSameVersionIsNoPass(t *testing.T) {
	t.Parallel()
	target := targetOf(t, matrix.Cell{Upgrade: matrix.Upgrade{To: release(t, "3.5.21")}})
	gomega.NewWithT(t).Expect(verdict(t, target, "upgrade/rolling")).To(endsIn(report.Skip, "runs 3.5.21 both before and after"))
}

func TestSlowAnUpgradeOffEtcdsOwnPathIsNoPass(t *testing.T) {
	t.Parallel()
	g := gomega.NewWithT(t)
	old := matrix.Cell{Etcd: release(t, "3.5.12"), APIServerArgs: []string{"--feature-gates=WatchList=true"}}
	byDefault := verdict(t, targetOf(t, old), "upgrade/rolling")
	g.Expect(byDefault.Outcome).To(gomega.Equal(report.Pass))
	g.Expect(byDefault.Notes).To(gomega.ContainElement(gomega.ContainSubstring("from etcd 3.5.12 to 3.5.37")))

	old.Upgrade.To = release(t, "3.6")
	target := targetOf(t, old)
	for _, id := range []string{"upgrade/rolling", "upgrade/progress-support"} {
		result := verdict(t, target, id)
		g.Expect(result).To(failsWith("unsupported-upgrade", "upgrade-skips-release", "only from 3.5.26"))
		g.Expect(result.Remedy).To(gomega.ContainSubstring("at least 3.5.32"))
	}
}

func TestSlowLastMemberCompletesTheUpgrade(t *testing.T) {
	t.Parallel()
	g, ctx := gomega.NewWithT(t), t.Context()
	rehearsal, err := targetOf(t, matrix.Cell{Etcd: release(t, "3.5")}).EtcdUpgrades.StartEtcdUpgrade(ctx)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer rehearsal.Stop()
	for n := range rehearsal.Members() {
		g.Expect(rehearsal.UpgradeMember(ctx, n)).To(gomega.Succeed())
	}
	config := rehearsal.Target().Etcd.ClientConfig()
	client, err := clientv3.New(config)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer client.Close()
	for _, endpoint := range config.Endpoints {
		g.Expect(client.Status(ctx, endpoint)).To(gomega.HaveField("StorageVersion", "3.6.0"))
	}
}

// botched is an upgrade with a mishap after its first member.
type botched struct {
	scenarios.EtcdUpgrades
	scenarios.EtcdUpgrade
	mishap func(context.Context, scenarios.EtcdUpgrade) error
}

func (b botched) StartEtcdUpgrade(ctx context.Context) (_ scenarios.EtcdUpgrade, err error) {
	b.EtcdUpgrade, err = b.EtcdUpgrades.StartEtcdUpgrade(ctx)
	return b, err
}

func (b botched) UpgradeMember(ctx context.Context, n int) error {
	if err := b.EtcdUpgrade.UpgradeMember(ctx, n); err != nil || n > 0 {
		return err
	}
	return b.mishap(ctx, b.EtcdUpgrade)
}

func TestSlowRollingUpgradeCatchesLostWrites(t *testing.T) {
	t.Parallel()
	target := targetOf(t, matrix.Cell{})
	target.EtcdUpgrades = botched{EtcdUpgrades: target.EtcdUpgrades, mishap: func(ctx context.Context, r scenarios.EtcdUpgrade) error { return r.Restore(ctx) }}
	gomega.NewWithT(t).Expect(verdict(t, target, "upgrade/rolling")).To(failsWith("lost-write", "upgrade-unsafe", "is not listed"))
}

func TestSlowRollingUpgradeCatchesAStrayMember(t *testing.T) {
	t.Parallel()
	g := gomega.NewWithT(t)
	stray := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(stray.Close)
	target := targetOf(t, matrix.Cell{})
	target.EtcdUpgrades = botched{EtcdUpgrades: target.EtcdUpgrades, mishap: func(ctx context.Context, r scenarios.EtcdUpgrade) error {
		config := r.Target().Etcd.ClientConfig()
		config.Logger = zap.NewNop()
		client, err := clientv3.New(config)
		if err != nil {
			return err
		}
		defer client.Close()
		// etcd takes a new member only once the others have been connected for 5 s.
		g.Eventually(func() error {
			_, err := client.MemberAddAsLearner(ctx, []string{stray.URL})
			return err
		}, time.Minute, time.Second).Should(gomega.Succeed())
		return nil
	}}
	g.Expect(verdict(t, target, "upgrade/rolling")).To(failsWith("members-changed", "upgrade-unsafe", `^etcd now lists member \w+ \(.*learner true\)$`))
}

// meddled is replicas whose clients' requests go through a fault.
type meddled struct {
	scenarios.Replicas
	scenarios.Replica
	fault func(http.RoundTripper, *http.Request) (*http.Response, error)
	next  http.RoundTripper
}

func (m meddled) StartReplica(ctx context.Context) (_ scenarios.Replica, err error) {
	m.Replica, err = m.Replicas.StartReplica(ctx)
	return m, err
}

func (m meddled) Config() *rest.Config {
	config := m.Replica.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return meddled{fault: m.fault, next: next} })
	return config
}

func (m meddled) RoundTrip(request *http.Request) (*http.Response, error) {
	return m.fault(m.next, request)
}

func answerFromTheLaggingCache(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	if query := request.URL.Query(); query.Has("resourceVersionMatch") && !query.Has("watch") {
		request = request.Clone(request.Context())
		request.URL.RawQuery = "resourceVersion=0"
	}
	return next.RoundTrip(request)
}

func dropFirstUpdate(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	response, err := next.RoundTrip(request)
	if err != nil || !request.URL.Query().Has("watch") {
		return response, err
	}
	body := response.Body
	reader, writer := io.Pipe()
	response.Body = reader
	go func() {
		defer body.Close()
		defer writer.Close()
		dropped := false
		for lines := bufio.NewScanner(body); lines.Scan(); {
			if !dropped && bytes.HasPrefix(lines.Bytes(), []byte(`{"type":"MODIFIED"`)) {
				dropped = true
			} else if _, err := io.WriteString(writer, lines.Text()+"\n"); err != nil {
				return
			}
		}
	}()
	return response, nil
}

// Its load needs the machine, so it is not parallel.
func TestSlowReplicasLoseNothing(t *testing.T) {
	g := gomega.NewWithT(t)
	result := verdict(t, targetOf(t, matrix.Cell{}), "wildcard/replicas")
	g.Expect(result).To(endsIn(report.Pass, "^$"))
	g.Expect(result.Notes).To(gomega.ContainElements(
		gomega.ContainSubstring("went to 100 namespaces"), gomega.MatchRegexp(`too large resource version": [1-9]`)))
}

func TestSlowReplicasCatchAStaleListAndALostEvent(t *testing.T) {
	t.Parallel()
	g := gomega.NewWithT(t)
	target := targetOf(t, matrix.Cell{})
	healthy := target.Replicas
	target.Replicas = meddled{Replicas: healthy, fault: answerFromTheLaggingCache}
	g.Expect(verdict(t, target, "wildcard/replicas")).To(failsWith("stale-list", "list-altered", "older than was asked for"))
	target.Replicas = meddled{Replicas: healthy, fault: dropFirstUpdate}
	g.Expect(verdict(t, target, "wildcard/replicas")).To(failsWith("lost-event", "events-altered", "MODIFIED .* never came"))
}

// lossyWhileMixed is a pair whose old server loses an event, but only beside a new one.
type lossyWhileMixed struct {
	scenarios.APIServerUpgrades
	scenarios.Pair
	mixed atomic.Bool
}

func (l *lossyWhileMixed) StartPair(ctx context.Context) (_ scenarios.Pair, err error) {
	l.Pair, err = l.APIServerUpgrades.StartPair(ctx)
	return l, err
}

func (l *lossyWhileMixed) UpgradeReplica(ctx context.Context, n int) error {
	l.mixed.Store(n == 0)
	return l.Pair.UpgradeReplica(ctx, n)
}

func (l *lossyWhileMixed) Replicas() [2]*rest.Config {
	replicas := l.Pair.Replicas()
	replicas[1].Wrap(func(next http.RoundTripper) http.RoundTripper {
		return meddled{next: next, fault: func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
			if l.mixed.Load() {
				return dropFirstUpdate(next, request)
			}
			return next.RoundTrip(request)
		}}
	})
	return replicas
}

// The servers are replaced by the same release, which spares a build. matrix/stacks.yaml has the real step.
func TestSlowAPIServerUpgradeJudgesTheMixedStep(t *testing.T) {
	t.Parallel()
	const id = "upgrade/apiserver"
	g := gomega.NewWithT(t)
	target := targetOf(t, matrix.Cell{Upgrade: matrix.Upgrade{Kubernetes: release(t, "1.33")}})
	g.Expect(verdict(t, target, id)).To(endsIn(report.Skip, "both before and after"))

	target.APIServerUpgrades = &lossyWhileMixed{APIServerUpgrades: target.APIServerUpgrades}
	g.Expect(verdict(t, target, id)).To(failsWith("lost-event", "events-altered", `^after upgrading API server 1, at API server 2 \(1.33`))

	target.APIServerUpgrades = nil
	g.Expect(verdict(t, target, id)).To(gomega.HaveField("Inapplicable", true))
}

// "make stacks" has the real store that freezes.
func TestSlowBurstCatchesAFrozenCacheAndSparesALiveCluster(t *testing.T) {
	t.Parallel()
	g, target := gomega.NewWithT(t), targetOf(t, matrix.Cell{})
	g.Expect(verdict(t, scenarios.Target{Config: target.Config}, "load/burst")).To(endsIn(report.Skip, "live cluster"))

	frozen := func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		if request.URL.Query().Get("resourceVersion") != "0" {
			return next.RoundTrip(request)
		}
		answer := httptest.NewRecorder()
		answer.Header().Set("Content-Type", "application/json")
		_, err := answer.WriteString(`{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":[]}`)
		return answer.Result(), err
	}
	target.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return meddled{fault: frozen, next: next} })
	g.Expect(verdict(t, target, "load/burst")).To(failsWith("cache-frozen", "cache-frozen", "^after burst 1, the cache has stood at 1 "))
}
