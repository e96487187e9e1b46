package integration

import (
	"crypto/tls"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

func TestCellFromStartToStop(t *testing.T) {
	g := gomega.NewWithT(t)
	opts, cell := processOptions(t), cellOn(t, "3.6")
	t.Chdir(t.TempDir())
	t.Setenv("ETCD_NAME", "etcd would refuse to start with this")
	g.Expect(os.WriteFile("policy.json", []byte(`{"apiVersion":"audit.k8s.io/v1","kind":"Policy","rules":[{"level":"None"}]}`), 0o600)).To(gomega.Succeed())
	cell.APIServerArgs = []string{"--feature-gates=WatchList=true", "--audit-policy-file=policy.json", "--audit-log-path=audit.log"}
	cell.EtcdArgs = []string{"--experimental-watch-progress-notify-interval=2s"}
	cell.EtcdProxy = true

	c := started(t, cell, opts)

	env := c.Environment()
	g.Expect(env.Backend).To(gomega.Equal("process"))
	g.Expect(env.Kubernetes.Requested).To(gomega.Equal("1.33"))
	g.Expect(env.Kubernetes.Observed).To(gomega.HavePrefix("1.33."))
	g.Expect(env.Etcd.Observed).To(gomega.HavePrefix("3.6."))
	g.Expect(env.Etcd.Digest).To(gomega.MatchRegexp(`^sha256:[0-9a-f]{64}$`))
	g.Expect(env.Etcd.Flags).To(gomega.ConsistOf("--watch-progress-notify-interval=2s"))
	g.Expect(env.Gates).To(gomega.HaveKeyWithValue("WatchList", true))
	g.Expect("audit.log").To(gomega.BeARegularFile())

	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	admin := discovery.NewDiscoveryClientForConfigOrDie(config)
	g.Expect(admin.ServerGroups()).Error().NotTo(gomega.HaveOccurred())

	store := c.Target().Etcd.ClientConfig()
	stranger := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: store.TLS.RootCAs}}}
	g.Expect(child.Get(t.Context(), stranger, store.Endpoints[0]+"/health")).Error().To(gomega.HaveOccurred())

	stateDir := filepath.Dir(c.Kubeconfig())
	keys, err := filepath.Glob(filepath.Join(stateDir, "pki", "*", "*.key"))
	g.Expect(keys, err).NotTo(gomega.BeEmpty())
	for _, path := range append(keys, c.Kubeconfig(), stateDir) {
		info, err := os.Stat(path)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		g.Expect(info.Mode()&0o077).To(gomega.Equal(fs.FileMode(0)), path)
	}

	g.Expect(c.Health(t.Context())).To(gomega.Succeed())
	g.Expect(e2e.Remove(t.Context(), cell, opts)).To(gomega.MatchError(cluster.ErrInUse))

	g.Expect(c.Stop(t.Context())).To(gomega.Succeed())
	g.Expect(admin.ServerGroups()).Error().To(gomega.HaveOccurred())
	g.Expect(stateDir).NotTo(gomega.BeAnExistingFile())
	g.Expect(rest.TLSConfigFor(c.Target().Config)).Error().NotTo(gomega.HaveOccurred(), "the target's clients must not need the files")
	g.Expect(fs.Glob(os.DirFS(opts.LogDir), "*")).To(gomega.ConsistOf("etcd.log", "etcd-proxy.log", "kube-apiserver.log"))
	g.Expect(e2e.Remove(t.Context(), cell, opts)).To(gomega.Succeed())
}

func TestAnotherEtcdThanAskedForIsAnError(t *testing.T) {
	g := gomega.NewWithT(t)
	opts, cell := processOptions(t), cellOn(t, "3.6")
	other, err := opts.Binaries.Get(t.Context(), binaries.Etcd, parsed(t, "3.5.12"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	cell.Binaries.Etcd = other.Path

	_, err = e2e.Start(t.Context(), cell, opts)

	g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("asked for etcd 3.6, but 3.5.12 runs")))
	g.Expect(cluster.Names(opts.Binaries.Dir())).NotTo(gomega.ContainElement(opts.Name))
}

func TestServerThatCannotStartSaysWhy(t *testing.T) {
	for want, change := range map[string]func(*matrix.Cell){
		`etcd exited.*not defined: -banana`:             func(c *matrix.Cell) { c.EtcdArgs = []string{"--banana"} },
		`kube-apiserver exited.*unknown flag: --banana`: func(c *matrix.Cell) { c.APIServerArgs = []string{"--banana"} },
		`own binary.*banana`:                            func(c *matrix.Cell) { c.Binaries.Etcd = "banana" },
		`needs a version of etcd`:                       func(c *matrix.Cell) { c.Etcd = matrix.Version{} },
	} {
		t.Run(want, func(t *testing.T) {
			g := gomega.NewWithT(t)
			opts, cell := processOptions(t), cellOn(t, "3.5.21")
			change(&cell)
			_, err := e2e.Start(t.Context(), cell, opts)
			g.Expect(err).To(gomega.MatchError(gomega.MatchRegexp("(?s)" + want)))
			g.Expect(cluster.Names(opts.Binaries.Dir())).NotTo(gomega.ContainElement(opts.Name))
		})
	}
}
