package integration

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

func TestCheckOnAHealthyCluster(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [operator]}]")
	live := u.liveCluster("1.33", "3.5.21", "--feature-gates=WatchList=true",
		"--audit-policy-file="+u.path("audit.yaml"), "--audit-log-path="+u.path("audit.log"))

	live.onlyReadsAndKeepsSecrets()
	live.worksThroughAProxyWithAPathAndAnExecPlugin()
	live.takesAnOIDCToken()
	live.readsOneVersionUnlessAsked()
	live.skipsWhatIsForbidden()
	live.namesBadAccess()
	live.cleansUpAfterCtrlC()
	live.goesOnPastAnUnavailableGroup()
}

func (c liveCluster) onlyReadsAndKeepsSecrets() {
	const value = "s3cret-value"
	c.apply(`{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: default, annotations: {note: ` + value + `}}, stringData: {watchmatrix: ` + value + `}}`)
	output := c.run(0, "watchmatrix check --out read").transcript()
	outcomes := c.checkOutcomes("read")
	c.Expect(outcomes).To(And(HaveKey("secrets"), HaveKey("deployments.apps"), HaveEach(report.Pass)))
	c.Expect(len(outcomes)).To(BeNumerically(">", 50))

	var verbs []string
	for line := range strings.Lines(c.text("audit.log")) {
		var entry struct{ Verb string }
		if json.Unmarshal([]byte(line), &entry) == nil { // the last line may be on its way
			verbs = append(verbs, entry.Verb)
		}
	}
	c.Expect(verbs).To(And(ContainElement("watch"), HaveEach(BeElementOf("get", "list", "watch"))))

	files, _ := filepath.Glob(c.path("read", "*.*"))
	c.Expect(len(files)).To(BeNumerically(">=", 4))
	for _, file := range files {
		output += c.text("read", filepath.Base(file))
	}
	for _, secret := range []string{operatorToken, value, base64.StdEncoding.EncodeToString([]byte(value))} {
		c.Expect(output).NotTo(ContainSubstring(secret))
	}
}

// http1Proxy serves the cluster under a path, in HTTP/1.1 only, and passes the client's token on.
func (c liveCluster) http1Proxy() (address string) {
	config := rest.AnonymousClientConfig(c.cluster.Target().Config)
	config.NextProtos = []string{"http/1.1"}
	upstream, err := url.Parse(config.Host)
	c.Expect(err).NotTo(HaveOccurred())
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.Transport, err = rest.TransportFor(config)
	c.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewTLSServer(http.StripPrefix("/k8s/prod", proxy))
	c.t.Cleanup(server.Close)
	return server.URL + "/k8s/prod"
}

func (c liveCluster) worksThroughAProxyWithAPathAndAnExecPlugin() {
	c.write("credential.json", `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"`+operatorToken+`"}}`)
	c.write("proxied", kubeconfigText(fmt.Sprintf("server: %q, insecure-skip-tls-verify: true", c.http1Proxy()),
		"exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [credential.json]}"))
	c.run(0, "watchmatrix check --kubeconfig proxied --resource Secret,ns --resource deploy.v1.apps --out proxy")
	c.Expect(c.checkOutcomes("proxy")).To(Equal(map[string]report.Outcome{
		"secrets": report.Pass, "namespaces": report.Pass, "deployments.apps": report.Pass, "sweep/cache": report.Pass,
	}))
}

// The provider sends an ID token that has not expired as it is, and calls no issuer.
func (c liveCluster) takesAnOIDCToken() {
	c.write("oidc", strings.Replace(c.text("kubeconfig"), "token: "+operatorToken,
		"auth-provider: {name: oidc, config: {idp-issuer-url: 'https://127.0.0.1:1', client-id: test, id-token: "+idToken+"}}", 1))
	c.run(0, "watchmatrix check --kubeconfig oidc --resource secrets --out oidc-out")
}

func (c liveCluster) readsOneVersionUnlessAsked() {
	const older = "/apis/autoscaling/v1/horizontalpodautoscalers"
	c.Expect(c.text("audit.log")).To(And(ContainSubstring("/apis/autoscaling/v2/horizontalpodautoscalers"), Not(ContainSubstring(older))))
	c.run(0, "watchmatrix check --all-versions --focus sweep/resource --out versions")
	c.Expect(c.text("audit.log")).To(ContainSubstring(older))
}

func (c liveCluster) skipsWhatIsForbidden() {
	c.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: default},
		rules: [{apiGroups: [""], resources: [configmaps], verbs: [list, watch]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: default},
		roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: reader}]}`)
	c.run(0, "watchmatrix check --as reader --resource configmaps,secrets --out reader")
	c.Expect(c.checkOutcomes("reader")).To(Equal(map[string]report.Outcome{"configmaps": report.Pass, "secrets": report.Skip, "sweep/cache": report.Pass}))
	// A check that could judge nothing is no pass.
	c.run(3, "watchmatrix check --as nobody --resource secrets --out nobody")
}

func (c liveCluster) namesBadAccess() {
	c.write("expired", strings.Replace(c.text("kubeconfig"), operatorToken, "expired", 1))
	c.Expect(c.run(3, "watchmatrix check --kubeconfig expired").out()).To(ContainSubstring("401"))
	c.Expect(c.run(2, "watchmatrix check --resource configmapz").progress()).To(ContainSubstring(`did you mean "configmaps"`))
}

func (c liveCluster) cleansUpAfterCtrlC() {
	check := c.start("watchmatrix check --write --resource secrets --out interrupted")
	c.Eventually(func() []string { return c.leftovers("v1 Secret") }).Should(ContainElement(HavePrefix("Secret")))
	for _, made := range c.leftovers() {
		if !strings.HasPrefix(made, "ConfigMap") {
			c.Expect(check.progress()).To(ContainSubstring(made), "it is announced")
		}
	}
	c.Expect(check.process.Process.Signal(os.Interrupt)).To(Succeed())
	check.exits(130)
	c.Expect(c.leftovers("v1 Secret")).To(BeEmpty())
}

func (c liveCluster) goesOnPastAnUnavailableGroup() {
	c.apply(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.example.test}, spec: {group: down.example.test,
		version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {name: absent, namespace: default}}}`)
	discovery, err := rest.HTTPClientFor(c.cluster.Target().Config)
	c.Expect(err).NotTo(HaveOccurred())
	c.Eventually(func() (*http.Response, error) {
		request, _ := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.cluster.Target().Config.Host+"/apis", nil)
		request.Header.Set("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList")
		return discovery.Do(request)
	}).Should(HaveHTTPBody(ContainSubstring("down.example.test")))

	c.run(3, "watchmatrix check --resource things.down.example.test,secrets --out down")
	c.Expect(c.checkOutcomes("down")).To(Equal(map[string]report.Outcome{"*.v1.down.example.test": report.Error, "secrets": report.Pass, "sweep/cache": report.Pass}))
}

func TestCheckWithNoCluster(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "HOME="+u.home, "KUBECONFIG=", "KUBERNETES_SERVICE_HOST=")
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	u.write("silent", kubeconfigText("server: "+silent.URL, ""))
	u.write("wrong", kubeconfigText("server: "+hangsUp.URL, ""))
	waiting := u.start("watchmatrix check --kubeconfig silent --out silent-out")

	u.Expect(u.run(3, "watchmatrix check --kubeconfig wrong").out()).To(ContainSubstring(hangsUp.URL))
	u.Expect(u.run(3, "watchmatrix check --kubeconfig wrong --print-rbac").out()).To(BeEmpty())
	u.write("serverless", kubeconfigText("", ""))
	u.write("not-yaml", "clusters: [")
	u.write("empty", "")
	u.write("misspelt.yaml", "- {scenario: sweep/progress, violation: slowlist}")
	u.write("twice", strings.Replace(u.text("wrong"), "users: [", "users: [{name: live, user: {token: "+operatorToken+"}}, ", 1))
	u.write("sample.yaml", "stringData: {password: "+operatorToken+"}")
	for arguments, says := range map[string]string{
		"":                                  "no cluster is configured",
		"--kubeconfig missing":              "missing",
		"--kubeconfig not-yaml":             "line 1",
		"--kubeconfig empty":                "no context",
		"--kubeconfig serverless":           "server",
		"--kubeconfig twice":                "duplicate name",
		"--kubeconfig wrong --context prod": `no context "prod"; choose one with --context, out of: live`,
		"--kubeconfig wrong --context ''":   "--context is empty",
		"--sample sample.yaml":              "needs --write",
		"--write --sample sample.yaml":      "needs an apiVersion and a kind",
		"--kubeconfig wrong --context live --context prod": `no context "prod"`,
		"--all-contexts --context live":                    "do not go together",
		"--upgrade-to next":                                "next",
		"--upgrade-etcd-to 3.6":                            "needs --upgrade-to",
		"--upgrade-to 1.34 --upgrade-etcd-to 1.34":         "no version to upgrade etcd to",
		"--upgrade-to 3.6":                                 "no version of Kubernetes",
		"--print-matrix":                                   "needs --upgrade-to",
		"--idle 2h":                                        "from 1s to 1h",
		"--idle 65s --skip '*/idle'":                       "leaves out",
		"--focus watchlist":                                "needs --write",
		"--focus storage/members":                          "needs --etcd-endpoints",
		"--focus load/burst":                               "matches no scenario",
		"--namespace Team":                                 "not the name of a namespace",
		"--known-issues missing":                           "missing",
		"--known-issues misspelt.yaml":                     `the violation "slowlist", which is none of`,
		"--kubeconfig wrong --direct missing":              "--direct",
		"--etcd-cert client.crt":                           "--etcd-endpoints",
		"--etcd-endpoints banana":                          "--etcd-endpoints",
	} {
		u.Expect(u.run(2, "watchmatrix check "+arguments).progress()).To(And(ContainSubstring(says), Not(ContainSubstring(operatorToken))))
	}
	u.Expect(waiting.exits(3).out()).To(ContainSubstring("no answer in 10s"))
}

func TestExplain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Expect(u.run(0, "watchmatrix explain").out()).To(And(ContainSubstring("watchlist/stream"), ContainSubstring("etcd-too-old")))
	u.Expect(u.run(0, "watchmatrix explain watchlist/stream").out()).To(ContainSubstring("offers none"))
	u.Expect(u.run(0, "watchmatrix explain etcd-too-old").out()).To(ContainSubstring("3.5.13"))
	u.Expect(u.run(0, "watchmatrix explain held-back").out()).To(ContainSubstring("buffering"))
	u.Expect(u.run(2, "watchmatrix explain banana").progress()).To(And(ContainSubstring("banana"), ContainSubstring("etcd-too-old")))
}
