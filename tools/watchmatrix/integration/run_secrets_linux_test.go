package integration

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// These tests are of what the user's own programs may and may not do under --exec, front and client.

// published is every stream of the commands, the step summary and every file below --out, by name.
func (u *user) published(commands ...*command) map[string]string {
	u.t.Helper()
	texts := map[string]string{"summary": u.text("summary")}
	for i, c := range commands {
		texts[fmt.Sprint("stdout ", i)], texts[fmt.Sprint("stderr ", i)] = c.out(), c.progress()
	}
	u.Expect(fs.WalkDir(os.DirFS(u.home), defaultOutName, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			texts[path] = u.text(path)
		}
		return err
	})).To(Succeed())
	return texts
}

func (u *user) expectUnpublished(secrets []string, commands ...*command) {
	u.t.Helper()
	var leaks []string
	for name, text := range u.published(commands...) {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				leaks = append(leaks, fmt.Sprintf("%.30s in %s", secret, name))
			}
		}
	}
	u.Expect(leaks).To(BeEmpty())
}

// secretMarker is in each secret that these tests make up.
const secretMarker = "m4deup"

func newPublisher(t *testing.T) *user {
	u := newUser(t)
	u.env = append(u.env, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+u.path("summary"), "REGISTRY_TOKEN="+secretMarker+"-inherited")
	return u
}

// printSecrets prints its arguments, its variables and the cell's credentials, and keeps the last for the test.
const printSecrets = `
sed -n 's/.*\(token\|client-key-data\): //p' "$KUBECONFIG" | tee -a credentials
echo "$@" "$DB_PASSWORD" "$REGISTRY_TOKEN"
echo "Authorization: Bearer $(echo pued4m | rev)-printed"
printf '%0190d %s\n' 0 "$REGISTRY_TOKEN"
`

func (u *user) secretsPrinted() []string {
	u.t.Helper()
	credentials := strings.Fields(u.text("credentials"))
	u.Expect(credentials).NotTo(BeEmpty())
	return append(credentials, secretMarker)
}

func TestSecretsOfACommandAreNotPublishedAndItsRerunLineWorks(t *testing.T) {
	t.Parallel()
	u := newPublisher(t)
	u.write("print.sh", printSecrets)
	u.write("test.sh", `echo "$@" "$DB_PASSWORD" >> received; sh print.sh "$@" | tee "$WATCHMATRIX_LOG_DIR/own.log"; exit 7`)
	const flags = ` --apiserver-arg=--v=2 --apiserver-arg=--service-account-jwks-uri=https://me:` + secretMarker + `-flag@localhost/keys` +
		` --exec "DB_PASSWORD=` + secretMarker + `-assigned sh test.sh $REGISTRY_TOKEN --api-key '` + secretMarker + ` quoted'"`
	plan := u.run(0, "watchmatrix plan --k8s 1.33 --format json"+flags)
	mistake := u.run(2, "watchmatrix run --exec ./test.sh $REGISTRY_TOKEN")
	run := u.run(1, quickRun+flags)
	u.expectUnpublished(u.secretsPrinted(), plan, mistake, run)
	u.Expect(u.text(defaultOutName, "logs", string(healthyCell), "own.log")).To(ContainSubstring("*** --api-key ***"))
	u.Expect(u.text(defaultOutName, "logs", string(healthyCell), "kube-apiserver.log")).To(ContainSubstring("me:***@localhost"))

	rerun := u.result(u.cell(defaultOutName, healthyCell), "exec/command").Rerun
	refused := u.start(rerun)
	u.Expect(refused.status()).NotTo(BeZero())
	u.Expect(refused.progress()).To(ContainSubstring("WATCHMATRIX_SECRET_1"))
	u.env = append(u.env, "WATCHMATRIX_SECRET_1="+secretMarker+"-flag", "WATCHMATRIX_SECRET_2="+secretMarker+"-assigned", "WATCHMATRIX_SECRET_3="+secretMarker+" quoted")
	again := u.run(1, rerun)
	u.Expect(u.text("received")).To(Equal(strings.Repeat(strings.ReplaceAll("X-inherited --api-key X quoted X-assigned\n", "X", secretMarker), 2)))
	u.expectUnpublished(u.secretsPrinted(), again)
}

func TestSecretsOfAFrontAreNotPublishedThoughItsCellIsKept(t *testing.T) {
	t.Parallel()
	u := newPublisher(t)
	u.build("front", "./testdata/front")
	u.write("print.sh", printSecrets)
	u.write("m.yaml", fmt.Sprintf(`{kubernetes: 1.33, etcd: 3.6, front: "sh print.sh --token=%[1]s-line; ./front none",
		include: {name: dead, kubernetes: 1.33, etcd: 3.6, front: "DB_PASSWORD=%[1]s-dead sh print.sh; exit 1"}}`, secretMarker))
	run := u.start(quickRun + " --matrix m.yaml --keep --exec 'sh print.sh; exit 1'")
	status := run.status()
	_, kubeconfig, _ := strings.Cut(run.out(), "export KUBECONFIG=")
	u.Expect(kubeconfig).NotTo(BeEmpty(), run.transcript)
	kubeconfig = strings.Fields(kubeconfig)[0]
	t.Cleanup(func() { removeKept(u, kubeconfig) })
	u.Expect(status).To(Equal(1), run.transcript)

	u.expectUnpublished(u.secretsPrinted(), run)
	u.run(0, "watchmatrix check --resource configmaps --out kept --kubeconfig "+kubeconfig)
	logs := filepath.Join(defaultOutName, "logs")
	u.Expect(u.text(logs, string(healthyCell), "front", "access.log")).To(ContainSubstring("Bearer ***"))
	u.Expect(u.cell(defaultOutName, healthyCell+"_dead").Problem).To(ContainSubstring(filepath.Join(logs, string(healthyCell)+"_dead", "front.log")))
}

func TestSecretsOfAClientAreNotPublishedAndItsRerunLineWorks(t *testing.T) {
	t.Parallel()
	u := newPublisher(t)
	u.write("client.sh", `echo "$@" >> received`+printSecrets)
	run := u.run(3, `watchmatrix client --focus client/close --verify 'API_TOKEN=`+secretMarker+`-verify false' -- sh client.sh --password "`+secretMarker+`'s"`)
	u.expectUnpublished(u.secretsPrinted(), run)
	u.Expect(run.out()).To(ContainSubstring("--password ***"))

	u.env = append(u.env, "WATCHMATRIX_SECRET_1="+secretMarker+"-verify", "WATCHMATRIX_SECRET_2="+secretMarker+"'s")
	u.write("received", "")
	u.run(3, u.report(defaultOutName).Cells[0].Results[0].Rerun)
	u.Expect(u.text("received")).To(HavePrefix("--password " + secretMarker + "'s\n"))
}

func TestASecretThatIsOneOfOurWordsDamagesNoName(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.run(1, quickRun+` --exec 'DB_PASSWORD=etcd B_TOKEN=process; echo "it is $DB_PASSWORD."; exit 1'`)
	cell := u.cell(defaultOutName, healthyCell)
	result := u.result(cell, "exec/command")
	u.Expect(result.Rerun).To(And(ContainSubstring(" --etcd 3.6 "), ContainSubstring(`DB_PASSWORD="${WATCHMATRIX_SECRET_1:?}"`)))
	u.Expect(result.Message).To(ContainSubstring("it is ***."))
	u.Expect(run.progress()).NotTo(ContainSubstring("***"))
	u.Expect(fmt.Sprint(cell.Environment)).To(And(ContainSubstring("etcd"), Not(ContainSubstring("***"))))
	u.Expect(u.text(defaultOutName, "report.json")).NotTo(ContainSubstring("=etcd "))
}

func TestARunSaysWhereItKeptWhatItCouldNotPlaceInTheHomeFolder(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Expect(os.Mkdir(u.path("home"), 0o700)).To(Succeed())
	u.write("home/result", "old\n")
	u.env = append(u.env, "WATCHMATRIX_CACHE="+binaryCache(u).Dir(), "HOME="+u.path("home"))
	run := u.run(0, quickRun+" --exec 'rm ~/result; echo new > ~/result'")
	_, kept, found := strings.Cut(run.progress(), " is kept in ")
	u.Expect(found).To(BeTrue(), run.transcript)
	kept, _, _ = strings.Cut(kept, "\n")
	u.Expect(os.ReadFile(filepath.Join(kept, "result"))).To(BeEquivalentTo("new\n"))
	u.Expect(os.RemoveAll(kept)).To(Succeed())
	u.Expect(u.text("home/result")).To(Equal("old\n"))
}

func TestProgramsDoNotReachTheUsersClusterAndKeepTheirCaches(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var requests atomic.Int32
	decoy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer decoy.Close()
	address, err := url.Parse(decoy.URL)
	u.Expect(err).NotTo(HaveOccurred())
	u.build("findcluster", "./testdata/findcluster")
	u.Expect(os.MkdirAll(u.path("home", ".kube"), 0o700)).To(Succeed())
	kubeconfig := fmt.Sprintf("{clusters: [{name: a, cluster: {server: %q}}], contexts: [{name: a, context: {cluster: a}}], current-context: a}", decoy.URL)
	u.write("home/.kube/config", kubeconfig)
	u.write("home/.toolrc", "settings\n")
	// The folder of a toolchain may lie in the real home, and the servers do.
	goroot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	u.Expect(err).NotTo(HaveOccurred())
	u.env = append(u.env, "WATCHMATRIX_CACHE="+binaryCache(u).Dir(), "GO="+strings.TrimSpace(string(goroot))+"/bin/go",
		"HOME="+u.path("home"), "GOPATH=", "GOCACHE=", "GOMODCACHE=", "GOENV=", "XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "GOTOOLCHAIN=local",
		"KUBERNETES_SERVICE_HOST="+address.Hostname(), "KUBERNETES_SERVICE_PORT="+address.Port(), "KUBERNETES_MASTER="+decoy.URL)

	u.run(0, "./findcluster")
	u.Expect(requests.Swap(0)).To(BeEquivalentTo(3), "by itself, the program takes each path to the decoy")
	u.write("program.sh", `./findcluster >> "$1"; { cat ~/.toolrc; "$GO" env GOCACHE GOMODCACHE; } > "$1.caches"; mkdir -p ~/".$1-cache"`)
	u.write("m.yaml", "{kubernetes: 1.33, etcd: 3.6, front: sh program.sh front}")
	u.run(0, quickRun+" --strict --exec 'sh program.sh exec'")
	u.run(3, "watchmatrix client --k8s 1.33 --focus client/close -- sh program.sh client")
	u.run(3, quickRun+" --matrix m.yaml")

	u.Expect(requests.Load()).To(BeZero())
	for _, program := range []string{"exec", "client", "front"} {
		u.Expect(u.text(program)).To(HavePrefix("v1.33."), "%s gets the cell in its place", program)
		// Go's build cache misses if the modules seem to have moved.
		u.Expect(strings.Fields(u.text(program + ".caches"))).To(HaveExactElements("settings", u.path("home/.cache/go-build"), u.path("home/go/pkg/mod")))
		u.Expect(u.path("home", "."+program+"-cache")).To(BeADirectory())
	}
	u.Expect(u.text("home/.kube/config")).To(Equal(kubeconfig))
}

func TestACommandsLogIsBoundedAndItsChildrenEndWithIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("stubborn.sh", `
		setsid sh -c 'echo $$ > session; exec sleep 900' &
		setsid env -i sh -c 'echo $$ > bare; exec sleep 900' &
		until [ -s session ] && [ -s bare ]; do sleep 0.1; done
		echo first words; yes a flood of lines | head -c 100M; echo; echo last words; exit 1`)
	run := u.run(1, quickRun+" --exec 'sh stubborn.sh'")
	var survivors []string
	for _, name := range []string{"session", "bare"} {
		pid, err := strconv.Atoi(strings.TrimSpace(u.text(name)))
		u.Expect(err).NotTo(HaveOccurred())
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "sleep") {
			survivors = append(survivors, name)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	log := u.text(defaultOutName, "logs", string(healthyCell), "exec.log")
	u.Expect([]any{survivors, len(log) >> 20}).To(HaveExactElements(BeEmpty(), BeNumerically("<=", 16)))
	u.Expect(log[:100] + log[len(log)-100:]).To(And(HavePrefix("first words\n"), HaveSuffix("\nlast words\n")))
	u.Expect(strings.Count(log, "MiB left out")).To(Equal(1))
	u.Expect(run.out()).To(ContainSubstring("last words"))
	u.Expect(u.cell(defaultOutName, healthyCell).Status).To(Equal(report.Fail))
}

func binaryCache(u *user) *binaries.Store {
	store, err := binaries.New(binaries.Options{})
	u.Expect(err).NotTo(HaveOccurred())
	return store
}

// removeKept spares the clusters that other tests have kept, which "watchmatrix clean" would not.
func removeKept(u *user, kubeconfig string) {
	u.Expect(e2e.Remove(context.Background(), matrix.Cell{}, e2e.Options{Name: filepath.Base(filepath.Dir(kubeconfig))})).To(Succeed())
}
