package integration

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/joshdk/go-junit"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// ginkgoUser runs the pinned ginkgo on the suite of package e2e, with a cluster of their own that must not be touched.
type ginkgoUser struct {
	*WithT
	t             *testing.T
	ginkgo, suite string
	env           []string
}

func newGinkgoUser(t *testing.T) ginkgoUser {
	u, home := ginkgoUser{WithT: NewWithT(t), t: t}, t.TempDir()
	u.ginkgo, u.suite = filepath.Join(home, "ginkgo"), filepath.Join(home, "e2e.test")
	for _, args := range [][]string{{"build", "-o", u.ginkgo, "github.com/onsi/ginkgo/v2/ginkgo"}, {"test", "-c", "-o", u.suite, ".."}} {
		output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
		u.Expect(err).NotTo(HaveOccurred(), "%s", output)
	}

	own := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the user's own cluster got %s %s", r.Method, r.URL)
	}))
	t.Cleanup(own.Close)
	kubeconfig := filepath.Join(home, ".kube", "config")
	text := `{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "` + own.URL + `"}}]}`
	u.Expect(os.Mkdir(filepath.Dir(kubeconfig), 0o700)).To(Succeed())
	u.Expect(os.WriteFile(kubeconfig, []byte(text), 0o600)).To(Succeed())
	t.Cleanup(func() { u.Expect(os.ReadFile(kubeconfig)).To(BeEquivalentTo(text)) })
	u.env = append(os.Environ(), "HOME="+home, "KUBECONFIG="+kubeconfig, "WATCHMATRIX_CACHE="+processOptions(t).Binaries.Dir())
	return u
}

// run gives the output, and the status of each scenario in the JUnit report.
func (u ginkgoUser) run(succeeds bool, ginkgoFlags string, ours ...string) (string, map[string]junit.Status) {
	u.t.Helper()
	dir := u.t.TempDir()
	args := append(strings.Fields(ginkgoFlags), "--no-color", "--junit-report=junit.xml", "--output-dir="+dir, u.suite, "--")
	command := exec.CommandContext(u.t.Context(), u.ginkgo, append(args, ours...)...)
	command.Env = u.env
	output, err := command.CombinedOutput()
	u.Expect(err == nil).To(Equal(succeeds), "%s", output)

	suites, err := junit.IngestFile(filepath.Join(dir, "junit.xml"))
	u.Expect(suites, err).To(HaveLen(1))
	statuses := map[string]junit.Status{}
	for _, test := range suites[0].Tests {
		if name, isSpec := strings.CutPrefix(test.Name, "[It] watchmatrix "); isSpec {
			statuses[strings.Fields(name)[0]] = test.Status
		}
	}
	return string(output), statuses
}

func TestSuiteUnderGinkgo(t *testing.T) {
	user := newGinkgoUser(t)
	step := func(name string, test func(ginkgoUser)) {
		t.Run(name, func(t *testing.T) {
			u := user
			u.WithT, u.t = NewWithT(t), t
			test(u)
		})
	}

	step("a label runs its suite on the default cell", func(u ginkgoUser) {
		logs := u.t.TempDir()
		_, statuses := u.run(true, "--label-filter=watchlist", "-log-dir", logs)
		u.Expect(statuses).To(And(
			HaveKeyWithValue("watchlist/stream", junit.StatusPassed),
			HaveKeyWithValue("storage/request-progress", junit.StatusSkipped),
			Not(HaveKey("watchlist/aggregated"))))
		u.Expect(filepath.Glob(filepath.Join(logs, "*"))).To(ConsistOf(HaveSuffix("etcd.log"), HaveSuffix("kube-apiserver.log")))
	})

	step("a known issue is no pass, and fails only a strict run", func(u ginkgoUser) {
		const id = "storage/delete-at-compaction"
		output, statuses := u.run(true, "-v --focus="+id, "-k8s", "1.33", "-etcd", "3.5.12")
		u.Expect(statuses).To(HaveKeyWithValue(id, junit.StatusSkipped))
		u.Expect(output).To(And(ContainSubstring("known issue"), ContainSubstring("lost-event")))

		output, statuses = u.run(false, "--flake-attempts=2 --focus="+id, "-k8s", "1.33", "-etcd", "3.5.12", "-strict")
		u.Expect(statuses).To(HaveKeyWithValue(id, junit.StatusFailed))
		u.Expect(output).To(And(ContainSubstring("Attempt #1 Failed"), ContainSubstring("fix  ")))
	})

	step("a filter that matches nothing fails", func(u ginkgoUser) {
		output, _ := u.run(false, "--label-filter=banana")
		u.Expect(output).To(ContainSubstring("nothing was tested"))
	})

	step("opt-in scenarios come when they are asked for", func(u ginkgoUser) {
		_, statuses := u.run(true, "--dry-run")
		u.Expect(statuses).To(And(HaveKey("watchlist/stream"), Not(HaveKey("upgrade/restore")), Not(HaveKey("load/burst"))))
		for _, ask := range [][]string{{"--focus=restore"}, {"--label-filter=upgrade"}, {"", "-opt-in"}} {
			_, statuses = u.run(true, "--dry-run "+ask[0], ask[1:]...)
			u.Expect(statuses).To(HaveKeyWithValue("upgrade/restore", junit.StatusPassed), "%s", ask)
		}
	})

	step("an existing cluster is left as it was", func(u ginkgoUser) {
		cluster := started(u.t, cellOn(u.t, "3.6"), processOptions(u.t))
		output, statuses := u.run(true, "--repeat=1 --focus=from-list|storage", "-kubeconfig", cluster.Kubeconfig())
		u.Expect(strings.Count(output, "SUCCESS! -- 1 Passed")).To(Equal(2), output)
		u.Expect(statuses).To(HaveKeyWithValue("storage/delete-at-compaction", junit.StatusSkipped))
		namespaces, err := kubernetes.NewForConfigOrDie(cluster.Target().Config).CoreV1().Namespaces().List(u.t.Context(), metav1.ListOptions{})
		u.Expect(namespaces, err).To(HaveField("Items", Not(ContainElement(HaveField("Name", HavePrefix("watchmatrix"))))))

		output, _ = u.run(false, "--label-filter=needs:etcd", "-kubeconfig", cluster.Kubeconfig())
		u.Expect(output).To(ContainSubstring("nothing was tested"))
		output, _ = u.run(false, "--focus=from-list|request-progress", "-kubeconfig", cluster.Kubeconfig(), "-strict")
		u.Expect(output).To(ContainSubstring("untested, which -strict counts"))
	})
}
