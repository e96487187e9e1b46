package check

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const fleetFile = `apiVersion: v1
kind: Config
current-context: prod
clusters:
- {name: one, cluster: {server: "https://One.example.test"}}
- {name: same, cluster: {server: "https://one.example.test:443/k8s"}}
- {name: uncertified, cluster: {server: "https://two.example.test:6443", certificate-authority: absent.crt}}
contexts:
- {name: prod, context: {cluster: one, namespace: shop}}
- {name: tenant, context: {cluster: same}}
- {name: lab, context: {cluster: uncertified}}
`

func writeKubeconfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func readFleet(t *testing.T, options Options) *Fleet {
	options.Kubeconfig = writeKubeconfig(t, fleetFile)
	fleet, err := ReadFleet(t.Context(), options, t.Logf)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return fleet
}

func TestAFleetHasEachContextOnceWithItsAddress(t *testing.T) {
	g := NewWithT(t)
	at := func(name, address string) OmegaMatcher {
		return And(HaveField("Name()", name), HaveField("Address()", address))
	}
	g.Expect(readFleet(t, Options{AllContexts: true}).Clusters).To(HaveExactElements(
		at("lab", "two.example.test:6443"), at("prod", "one.example.test"), at("tenant", "one.example.test")))
	g.Expect(readFleet(t, Options{Contexts: []string{"tenant", "tenant"}}).Clusters).To(HaveLen(1))
}

func TestTheCurrentContextIsLoadedWithItsNamespace(t *testing.T) {
	g, cluster := NewWithT(t), readFleet(t, Options{As: "reader"}).Clusters[0]
	g.Expect(cluster.load(t.Context())).To(Succeed())
	g.Expect(cluster.Name()).To(Equal("prod"))
	g.Expect(cluster.target).To(And(HaveField("Live.Namespace", "shop"), HaveField("Config.Impersonate.UserName", "reader")))
}

func TestInAFleetDirectIsOnlyForTheContextsOfTheSameName(t *testing.T) {
	g := NewWithT(t)
	direct := writeKubeconfig(t, `{current-context: prod, contexts: [{name: prod, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "https://direct.example.test"}}]}`)
	hasDirect := func(contexts ...string) bool {
		cluster := readFleet(t, Options{Contexts: contexts, Direct: direct}).Clusters[0]
		g.Expect(cluster.load(t.Context())).To(Succeed())
		return cluster.target.Direct != nil
	}
	g.Expect([]bool{hasDirect("prod", "tenant"), hasDirect("tenant", "prod"), hasDirect("tenant")}).To(HaveExactElements(true, false, true))
}

func TestAMissingCertificateIsBadInputOnlyInAFleetOfOne(t *testing.T) {
	g := NewWithT(t)
	g.Expect(readFleet(t, Options{Contexts: []string{"lab"}}).ConnectIfAlone(t.Context())).To(MatchError(ContainSubstring("absent.crt")))

	fleet := readFleet(t, Options{AllContexts: true, UpgradeTo: version(t, "1.34")})
	g.Expect(fleet.ConnectIfAlone(t.Context())).To(Succeed())
	g.Expect(fleet.Clusters[0].Connect(t.Context())).NotTo(Succeed())
	g.Expect(fleet.Clusters[0].Run(t.Context(), nil)).To(And(
		HaveField("Problem", ContainSubstring("absent.crt")), HaveField("Forecast.Verdict", BeEquivalentTo("unknown"))))
}

func TestAnInterruptEndsTheWaitForACertificate(t *testing.T) {
	g, pipe := NewWithT(t), filepath.Join(t.TempDir(), "ca.crt")
	g.Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
	kubeconfig := writeKubeconfig(t, strings.ReplaceAll(fleetFile, "absent.crt", pipe))
	fleet, err := ReadFleet(t.Context(), Options{Kubeconfig: kubeconfig, Contexts: []string{"lab"}}, t.Logf)
	g.Expect(err).NotTo(HaveOccurred())

	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	ended := make(chan error, 1)
	go func() { ended <- fleet.ConnectIfAlone(ctx) }()
	g.Eventually(ended, "10s").Should(Receive(MatchError(context.Canceled)))
}

func TestReadFleetNamesBadInput(t *testing.T) {
	for want, options := range map[string]Options{
		`no context "qa"; choose one with --context, out of: lab, prod, tenant`: {Contexts: []string{"qa"}},
		"do not go together":          {AllContexts: true, Contexts: []string{"prod"}},
		"are those of one cluster":    {AllContexts: true, Etcd: EtcdAccess{Endpoints: []string{"etcd.example.test:2379"}}},
		"entry 1 is not an address":   {Etcd: EtcdAccess{Endpoints: []string{"banana"}}},
		"need --etcd-endpoints":       {Etcd: EtcdAccess{Prefix: "/registry"}},
		"not the name of a namespace": {Namespaces: []string{"Team"}},
		"needs --write":               {Sample: "sample.yaml"},
		"from 1s to 1h":               {Idle: 2 * time.Hour},
	} {
		options.Kubeconfig = writeKubeconfig(t, fleetFile)
		NewWithT(t).Expect(ReadFleet(t.Context(), options, t.Logf)).Error().To(MatchError(ContainSubstring(want)))
	}
}
