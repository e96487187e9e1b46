package integration

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const (
	operatorToken = "s3cret-token-of-the-operator"
	// idToken is a second token of the operator, in the form of a JWT that says {"exp":9999999999}.
	idToken = "e30.eyJleHAiOjk5OTk5OTk5OTl9.x"
)

// liveCluster stands for an operator's cluster. The user's KUBECONFIG reaches it as "operator", by a token.
type liveCluster struct {
	*user
	cluster *e2e.Cluster
	admin   *dynamic.DynamicClient
}

func (u *user) liveCluster(kubernetes, etcd string, flags ...string) liveCluster {
	return u.liveCell(matrix.Cell{Kubernetes: u.version(kubernetes), Etcd: u.version(etcd), APIServerArgs: flags})
}

func (u *user) version(text string) matrix.Version {
	version, err := matrix.ParseVersion(text)
	u.Expect(err).NotTo(HaveOccurred())
	return version
}

func (u *user) liveCell(cell matrix.Cell) liveCluster {
	u.write("tokens.csv", operatorToken+",operator,1,system:masters\n"+idToken+",operator,1,system:masters\n")
	if cell.Front.Run == "" { // a front brings a token of its own
		cell.APIServerArgs = append(cell.APIServerArgs, "--token-auth-file="+u.path("tokens.csv"))
	}
	cluster, err := e2e.Start(u.t.Context(), cell, e2e.Options{Backend: e2e.Process})
	u.Expect(err).NotTo(HaveOccurred())
	u.t.Cleanup(func() { u.Expect(cluster.Stop(context.Background())).To(Succeed()) })

	config := rest.CopyConfig(cluster.Target().Config)
	config.QPS = -1
	u.write("kubeconfig", kubeconfigText(fmt.Sprintf("server: %q, certificate-authority: %q", config.Host, config.CAFile), "token: "+operatorToken))
	u.env = append(u.env, "KUBECONFIG="+u.path("kubeconfig"))
	return liveCluster{u, cluster, dynamic.NewForConfigOrDie(config)}
}

func kubeconfigText(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: live
contexts: [{name: live, context: {cluster: live, user: live}}]
clusters: [{name: live, cluster: {%s}}]
users: [{name: live, user: {%s}}]
`, cluster, user)
}

// create makes an object that is given as YAML.
func (c liveCluster) create(manifest string) error {
	object := &unstructured.Unstructured{}
	if err := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)).Decode(&object.Object); err != nil {
		return err
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	_, err := c.admin.Resource(resource).Namespace(object.GetNamespace()).Create(c.t.Context(), object, metav1.CreateOptions{})
	return err
}

func (c liveCluster) apply(manifests ...string) {
	c.t.Helper()
	for _, manifest := range manifests {
		c.Expect(c.create(manifest)).To(Succeed())
	}
}

func (c liveCluster) createAll(count int, manifest func(int) string) {
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range count {
		creating.Go(func() error {
			// A new CRD is not served at once.
			for range 600 {
				if err := c.create(manifest(i)); !apierrors.IsNotFound(err) {
					return err
				}
				time.Sleep(100 * time.Millisecond)
			}
			return fmt.Errorf("never served: %s", manifest(i))
		})
	}
	c.Expect(creating.Wait()).To(Succeed())
}

// crdManifest is a CRD in the group example.test whose objects must have a spec.size.
func crdManifest(kind, scope string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.example.test},
  spec: {group: example.test, scope: %[3]s, names: {plural: %[1]ss, kind: %[2]s}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, required: [spec], properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}]}}`,
		strings.ToLower(kind), kind, scope)
}

// leftovers names the objects of these kinds, given as "apiVersion kind", that carry a session's label.
func (c liveCluster) leftovers(kinds ...string) (names []string) {
	for _, kind := range append(kinds, "v1 Namespace", "v1 ConfigMap", "v1 ServiceAccount", "apiextensions.k8s.io/v1 CustomResourceDefinition") {
		var typed metav1.TypeMeta
		typed.APIVersion, typed.Kind, _ = strings.Cut(kind, " ")
		resource, _ := meta.UnsafeGuessKindToResource(typed.GroupVersionKind())
		list, err := c.admin.Resource(resource).List(c.t.Context(), metav1.ListOptions{LabelSelector: "watchmatrix.io/run"})
		c.Expect(err).NotTo(HaveOccurred())
		for _, item := range list.Items {
			names = append(names, item.GetKind()+" "+item.GetName())
		}
	}
	return names
}

// checkOutcomes gives the outcomes of a check, by resource for the sweep and else by scenario.
func (u *user) checkOutcomes(dir string) map[string]report.Outcome {
	outcomes := map[string]report.Outcome{}
	for _, result := range u.cell(dir, "check").Results {
		if result.Scenario == "sweep/resource" {
			outcomes[result.Resource] = result.Outcome
		} else {
			outcomes[strings.TrimSpace(string(result.Scenario)+" "+result.Resource)] = result.Outcome
		}
	}
	return outcomes
}

// etcdFlags give a check the API server's own credentials for its store.
func (c liveCluster) etcdFlags() string {
	keys := filepath.Join(filepath.Dir(c.cluster.Kubeconfig()), "pki", "etcd")
	return fmt.Sprintf(" --etcd-endpoints %s --etcd-cacert '%[2]s/ca.crt' --etcd-cert '%[2]s/client.crt' --etcd-key '%[2]s/client.key'",
		strings.Join(c.cluster.Target().Etcd.ClientConfig().Endpoints, ","), keys)
}

// writeKubeconfig reaches an address as the operator.
func (u *user) writeKubeconfig(name, server string) {
	u.write(name, kubeconfigText(fmt.Sprintf("server: %q, insecure-skip-tls-verify: true", server), "token: "+operatorToken))
}

// failures are those of the only cell in a folder.
func (u *user) failures(dir string) []report.Result {
	return slices.DeleteFunc(u.cell(dir, "check").Results, func(r report.Result) bool { return r.Outcome != report.Fail })
}

// hasCause matches a failure by its cause and its component.
func hasCause(cause report.CauseID, component report.Role) OmegaMatcher {
	return And(HaveField("CauseID", cause), HaveField("Part", component))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
