package integration

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const checkAccount = "system:serviceaccount:watchmatrix:watchmatrix"

func TestCheckWithPrintedRBACASlowLoginAndAStoreSocket(t *testing.T) {
	t.Parallel()
	c := newUser(t).liveCluster("1.33", "3.5.21")
	slowLogin := c.startWithASlowLogin()
	t.Run("with the printed permissions", func(t *testing.T) { c.within(t).printsHarmlessPermissions() })
	t.Run("to a store on a socket", func(t *testing.T) { c.within(t).readsAStoreOnASocket() })
	slowLogin.exits(0)
	c.Expect(c.text("logins")).To(Equal("once\n"))
}

// within is the same cluster for a subtest.
func (c liveCluster) within(t *testing.T) liveCluster {
	u := newUser(t)
	u.env = append(u.env, "KUBECONFIG="+c.path("kubeconfig"))
	c.user = u
	return c
}

// startWithASlowLogin stands for a person at a browser, who takes longer than a server may.
func (c liveCluster) startWithASlowLogin() *command {
	c.write("login.sh", `echo once >>logins; sleep 27
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"`+operatorToken+`"}}'`)
	c.write("browser", strings.Replace(c.text("kubeconfig"), "token: "+operatorToken,
		"exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [login.sh]}", 1))
	return c.start("watchmatrix check --kubeconfig browser --resource configmaps --out browser-out")
}

// grant applies what --print-rbac prints, and leaves alone what exists.
func (c liveCluster) grant(flags string) {
	c.t.Helper()
	for _, manifest := range strings.Split(c.run(0, "watchmatrix check --print-rbac "+flags).out(), "---\n")[1:] {
		c.Expect(c.create(manifest)).To(Or(Succeed(), MatchError(apierrors.IsAlreadyExists, "already exists")))
	}
}

func (c liveCluster) allows(asked authorizationv1.ResourceAttributes) bool {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: checkAccount, ResourceAttributes: &asked}}
	review, err := authorization.NewForConfigOrDie(c.cluster.Target().Config).SubjectAccessReviews().Create(c.t.Context(), review, metav1.CreateOptions{})
	c.Expect(err).NotTo(HaveOccurred())
	return review.Status.Allowed
}

func (c liveCluster) printsHarmlessPermissions() {
	c.grant("--write")
	c.run(0, "watchmatrix check --strict --write --focus sweep/resource,consistent-watch/from-list --as "+checkAccount)
	c.Expect(c.checkOutcomes("_artifacts")).To(And(HaveEach(report.Pass), HaveKey("secrets"), HaveKey("consistent-watch/from-list")))

	for _, harm := range []authorizationv1.ResourceAttributes{
		{Verb: "list", Resource: "secrets"},
		{Verb: "list", Resource: "secrets", Namespace: "kube-system"},
		{Verb: "watch", Resource: "secrets", Namespace: "watchmatrix"},
		{Verb: "delete", Resource: "namespaces", Name: "default"},
		{Verb: "delete", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
		{Verb: "patch", Resource: "configmaps", Namespace: "kube-system"},
		{Verb: "delete", Resource: "serviceaccounts", Namespace: "kube-system"},
	} {
		c.Expect(c.allows(harm)).To(BeFalse(), "%+v", harm)
	}

	c.apply(crdManifest("Newcomer", "Namespaced"))
	c.Eventually(func() error {
		return c.create("{apiVersion: example.test/v1, kind: Newcomer, metadata: {name: a, namespace: default}, spec: {}}")
	}).Should(Succeed())
	c.run(3, "watchmatrix check --strict --focus sweep/resource --out later --as "+checkAccount)
	c.Expect(c.checkOutcomes("later")).To(HaveKeyWithValue("newcomers.example.test", report.Skip), "a type that came later is untested, and says so")
}

func (c liveCluster) readsAStoreOnASocket() {
	// A socket's path is short. Its name is the one that etcd's client expects in the certificate.
	dir, err := os.MkdirTemp("", "socket")
	c.Expect(err).NotTo(HaveOccurred())
	defer os.RemoveAll(dir)
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "unix", dir+"/localhost")
	c.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	endpoint := c.cluster.Target().Etcd.ClientConfig().Endpoints[0]
	go relayTo(listener, strings.TrimPrefix(endpoint, "https://"))

	c.Expect(os.Symlink(dir+"/localhost", c.path("localhost"))).To(Succeed())
	for _, socket := range []string{"unix://localhost", fmt.Sprintf("unixs://%s/localhost", dir)} {
		c.run(0, "watchmatrix check --strict --focus storage/request-progress,storage/members"+strings.Replace(c.etcdFlags(), endpoint, socket, 1))
		c.Expect(c.cell("_artifacts", "check").Etcd.Observed).To(Equal("3.5.21"))
	}
	c.Expect(c.run(2, "watchmatrix check --etcd-endpoints unix://kine.sock").progress()).To(ContainSubstring("/var/lib/rancher/k3s/server/kine.sock"))
}

func relayTo(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			server, err := net.Dial("tcp", address) //nolint:noctx // it ends with the client
			if err != nil {
				return
			}
			defer server.Close()
			go func() { _, _ = io.Copy(client, server) }()
			_, _ = io.Copy(server, client)
		}()
	}
}
