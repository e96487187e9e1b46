//go:build external

package integration

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// startCell starts a cell that is written as in a matrix file. Its front starts in the folder of the nginx example.
func (u *user) startCell(cell string) liveCluster {
	u.write("cell.yaml", "{"+cell+"}")
	cells, err := matrix.Load(u.path("cell.yaml"))
	u.Expect(err).NotTo(HaveOccurred())
	if cells[0].Front.Run == "" {
		return u.liveCell(cells[0])
	}
	cells[0].Front.Dir, err = filepath.Abs("../../../e2e/examples/nginx")
	u.Expect(err).NotTo(HaveOccurred())
	c := u.liveCell(cells[0])
	u.env = append(u.env, "KUBECONFIG="+c.cluster.Kubeconfig())
	return c
}

// failsWith demands that the check is told as one finding, whose fix has these words.
func (u *user) failsWith(flags string, cause report.CauseID, component report.Role, fix string) *command {
	u.t.Helper()
	check := u.run(1, "watchmatrix check "+flags)
	u.Expect(u.failures("_artifacts")).To(HaveEach(And(hasCause(cause, component), HaveField("Remedy", ContainSubstring(fix)))), check.transcript)
	u.Expect(strings.Count(check.out(), "\n  fix ")).To(Equal(1), check.transcript)
	u.Expect(u.cell("_artifacts", "check").Status).To(Equal(report.Fail), check.transcript)
	return check
}

func (u *user) passes(flags string) { u.t.Helper(); u.run(0, "watchmatrix check --strict "+flags) }

func parallelSubtest(t *testing.T, name string, test func(*user)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(newUser(t))
	})
}

func TestNightlyCheckNamesTheCauseInEachEnvironment(t *testing.T) {
	const nginx = "kubernetes: 1.34, etcd: 3.6, front: ./start.sh "
	parallelSubtest(t, "nginx with its defaults", func(u *user) {
		u.startCell(nginx + "buffering.conf")
		u.failsWith("", "front-buffers", report.RoleFront, "proxy_buffering off")
		u.failsWith("--write --skip sweep", "front-buffers", report.RoleFront, "proxy_buffering off")
	})
	parallelSubtest(t, "nginx with a read timeout of 5 s", func(u *user) {
		u.write("short.conf", "proxy_buffering off; proxy_read_timeout 5s;")
		u.startCell(nginx + u.path("short.conf"))
		u.failsWith("", "front-times-out", report.RoleFront, "proxy_read_timeout 1h")
	})
	parallelSubtest(t, "nginx as the fixes say", func(u *user) { u.startCell(nginx + "sound.conf").passes("--write") })
	parallelSubtest(t, "grpc-proxy", func(u *user) {
		c := u.startCell("kubernetes: 1.34, etcd: 3.5.21, etcdProxy: true")
		u.failsWith("", "progress-dropped", "", "straight at the etcd members")
		u.failsWith("--skip storage/future-revision "+c.etcdFlags(), "progress-dropped", report.RoleStoreProxy, "straight at the etcd members")
	})
	parallelSubtest(t, "etcd 3.6.8 with authentication", func(u *user) {
		c := u.startCell("kubernetes: 1.35, etcd: 3.6.8, etcdAuth: true")
		u.failsWith("", "progress-disabled", report.RoleStore, "3.6.12")
		u.failsWith(c.etcdFlags(), "etcd-denies-version", report.RoleStore, "3.6.12")
		c.grantRoot()
		c.anotherServer()
		u.passes("")
	})
	parallelSubtest(t, "etcd 3.6.18 with authentication", func(u *user) { u.passes(u.startCell("kubernetes: 1.35, etcd: 3.6.18, etcdAuth: true").etcdFlags()) })
	parallelSubtest(t, "kine", func(u *user) { u.passes(u.startCell("kubernetes: 1.35, kine: 0.17.6").etcdFlags()) })
	parallelSubtest(t, "kine as an old etcd", func(u *user) {
		c := u.startCell("kubernetes: 1.35, kine: 0.17.6, kineArgs: --emulated-etcd-version=3.5.12")
		u.failsWith("", "progress-disabled", report.RoleStore, "on kine, drop --emulated-etcd-version")
		u.failsWith(c.etcdFlags(), "kine-claims-old-etcd", report.RoleStore, "without --emulated-etcd-version")
	})
	parallelSubtest(t, "kine 0.14.6 once it is frozen", kineFrozen)
	parallelSubtest(t, "a dead conversion webhook", deadWebhook)
	for _, etcd := range []string{"3.5.12", "3.5.21"} {
		parallelSubtest(t, "events on a second etcd "+etcd, func(u *user) { secondEtcd(u, etcd) })
		parallelSubtest(t, "1.33 beside 1.35 on etcd "+etcd, func(u *user) { mixedServers(u, etcd) })
	}
	for _, flag := range []string{"--watch-cache=false", "--goaway-chance=0.02"} {
		parallelSubtest(t, flag, func(u *user) {
			u.startCell("kubernetes: 1.35, etcd: 3.6, apiserverArgs: "+flag).run(0, "watchmatrix check")
		})
	}
}

// anotherServer starts an API server that can be restarted, and leads the kubeconfig to it.
func (c liveCluster) anotherServer() scenarios.Replica {
	server, err := c.cluster.Target().Replicas.StartReplica(c.t.Context())
	c.Expect(err).NotTo(HaveOccurred())
	c.t.Cleanup(server.Stop)
	c.writeKubeconfig("kubeconfig", server.Config().Host)
	return server
}

// grantRoot is the stopgap that the fix names.
func (c liveCluster) grantRoot() {
	client, err := clientv3.New(c.cluster.Target().Etcd.(scenarios.RootedEtcd).RootConfig())
	c.Expect(err).NotTo(HaveOccurred())
	defer client.Close()
	users, err := client.UserList(c.t.Context())
	c.Expect(err).NotTo(HaveOccurred())
	for _, name := range users.Users {
		c.Expect(client.UserGrantRole(c.t.Context(), name, "root")).Error().NotTo(HaveOccurred())
	}
}

func kineFrozen(u *user) {
	c := u.startCell("kubernetes: 1.35, kine: 0.14.6")
	server := c.anotherServer()
	session, err := scenarios.Open(u.t.Context(), scenarios.Target{Config: server.Config(), Etcd: c.cluster.Target().Etcd})
	u.Expect(err).NotTo(HaveOccurred())
	burst, err := scenarios.Select(nil, []string{"load/burst"})
	u.Expect(err).NotTo(HaveOccurred())
	u.Eventually(func() report.Outcome { return session.Run(u.t.Context(), burst[0]).Outcome }).Should(Equal(report.Fail))
	u.failsWith("", "cache-frozen", "", "restart the API server")
	u.failsWith(c.etcdFlags(), "kine-freezes-cache", report.RoleStore, "kine 0.17.8")
	u.Expect(server.Restart(u.t.Context())).To(Succeed())
	u.passes("")
}

func deadWebhook(u *user) {
	c := u.gatewayCluster()
	c.breakACRD()
	u.failsWith("", "conversion-webhook-down", report.RoleAPIServer, "strategy to None")
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	u.Expect(c.admin.Resource(crds).Patch(u.t.Context(), "gadgets.example.test", types.MergePatchType,
		[]byte(`{"spec": {"conversion": {"strategy": "None", "webhook": null}}}`), metav1.PatchOptions{})).Error().NotTo(HaveOccurred())
	u.passes("")
}

func (u *user) freeAddress() string {
	listener, err := (&net.ListenConfig{}).Listen(u.t.Context(), "tcp", "127.0.0.1:0")
	u.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return listener.Addr().String()
}

func (u *user) awaitListener(address string) {
	u.Eventually(func() error {
		connection, err := (&net.Dialer{}).DialContext(u.t.Context(), "tcp", address)
		if err == nil {
			err = connection.Close()
		}
		return err
	}).Should(Succeed())
}

// secondEtcd serves plain HTTP, which the API server's client takes for that scheme in spite of its certificates.
func secondEtcd(u *user, version string) {
	store, err := binaries.New(binaries.Options{})
	u.Expect(err).NotTo(HaveOccurred())
	etcd, err := store.Get(u.t.Context(), binaries.Etcd, u.version(version))
	u.Expect(err).NotTo(HaveOccurred())
	address := u.freeAddress()
	u.start(fmt.Sprintf("'%s' --data-dir events --listen-client-urls http://%[2]s --advertise-client-urls http://%[2]s --listen-peer-urls http://%s",
		etcd.Path, address, u.freeAddress()))
	u.awaitListener(address)
	c := u.startCell("kubernetes: 1.35, etcd: 3.6, apiserverArgs: '--etcd-servers-overrides=/events#http://" + address + "'")
	if version != "3.5.12" {
		u.passes(c.etcdFlags())
		return
	}
	u.Expect(u.failsWith("", "progress-disabled", report.RoleStore, "3.5.32").out()).To(ContainSubstring("second store"))
	u.failsWith(c.etcdFlags(), "second-store", report.RoleStore, "--etcd-servers-overrides")
}

func (c liveCluster) startPair() scenarios.Upgrade {
	pair, err := c.cluster.Target().Upgrades.StartUpgrade(c.t.Context(), scenarios.UpgradeOfAPIServers)
	c.Expect(err).NotTo(HaveOccurred())
	c.t.Cleanup(pair.Stop)
	return pair
}

// balance starts haproxy before the pair, and writes a kubeconfig that is named as its mode.
func (u *user) balance(pair scenarios.Upgrade, mode string) (flag string) {
	address, servers := u.freeAddress(), ""
	bind, upstream, scheme := "", "", "https://"
	if mode == "http" {
		bind, upstream, scheme = "http-request set-header Authorization 'Bearer "+operatorToken+"'", "ssl verify none", "http://"
	}
	for i, replica := range pair.APIServers() {
		servers += fmt.Sprintf("  server s%d %s %s\n", i, strings.TrimPrefix(replica.Host, "https://"), upstream)
	}
	u.write(mode+".cfg", fmt.Sprintf("global\n  maxconn 1000\nlisten balancer\n  mode %s\n  bind %s\n  balance roundrobin\n  %s\n"+
		"  timeout connect 5s\n  timeout client 1h\n  timeout server 1h\n%s", mode, address, bind, servers))
	u.start("env PATH=\"$PATH:/usr/sbin\" haproxy -db -f " + mode + ".cfg")
	u.awaitListener(address)
	u.writeKubeconfig(mode, scheme+address)
	return "--kubeconfig " + mode
}

func mixedServers(u *user, etcd string) {
	pair := u.liveCell(matrix.Cell{Kubernetes: u.version("1.33"), Etcd: u.version(etcd)}).startPair()
	u.Expect(pair.RestartAPIServer(u.t.Context(), 1, "1.35")).To(Succeed())
	newer := strings.TrimPrefix(pair.APIServers()[1].Host, "https://")
	for mode, where := range map[string]string{"tcp": "at " + newer + ` 1\.35\.\d+, of 2 API servers`, "http": `whichever of the versions 1\.33.* and 1\.35.* offers streaming`} {
		balanced := u.balance(pair, mode)
		for range 3 {
			if etcd == "3.5.12" {
				u.Expect(u.failsWith(balanced, "progress-disabled", report.RoleStore, "3.5.32").out()).To(MatchRegexp(where))
			} else {
				// The types that only 1.35 has may be left untested.
				u.run(0, "watchmatrix check "+balanced)
				u.Expect(u.checkOutcomes("_artifacts")).To(HaveKeyWithValue("sweep/progress", report.Pass))
			}
			u.Expect(u.cell("_artifacts", "check").Components).To(HaveLen(2))
		}
	}
}
