package manifests_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/manifests"
)

const (
	apiServer = "kube-apiserver.yaml"
	etcd      = "etcd.yaml"
	// Lines of the stock manifests.
	anyAPIServerFlag = "- --allow-privileged=true"
	intervalFlag     = "- --experimental-watch-progress-notify-interval=5s"
	apiServerImage   = "registry.k8s.io/kube-apiserver:v1.33.13"
	etcdImage        = "registry.k8s.io/etcd:3.5.21-0"
)

// folder is a copy of manifests that kubeadm wrote.
type folder struct {
	*WithT
	t        *testing.T
	dir      string
	versions manifests.Versions
}

func newFolder(t *testing.T, name string) *folder {
	f := &folder{WithT: NewWithT(t), t: t, dir: t.TempDir()}
	f.Expect(os.CopyFS(f.dir, os.DirFS(filepath.Join("testdata", name)))).To(Succeed())
	return f
}

func (f *folder) read(file string) string {
	data, err := os.ReadFile(filepath.Join(f.dir, file))
	f.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func (f *folder) write(file, text string) {
	f.Expect(os.WriteFile(filepath.Join(f.dir, file), []byte(text), 0o600)).To(Succeed())
}

// replace puts lines, indented as flags are, in the place of some text.
func (f *folder) replace(file, old string, lines ...string) {
	f.Expect(f.read(file)).To(ContainSubstring(old))
	f.write(file, strings.Replace(f.read(file), old, strings.Join(lines, "\n    "), 1))
}

func (f *folder) convert() (string, error) { return manifests.MatrixFile(f.dir, f.versions) }

// load gives the matrix file and its cell, which both backends must accept.
func (f *folder) load() (string, matrix.Cell) {
	f.t.Helper()
	text, err := f.convert()
	f.Expect(err).NotTo(HaveOccurred())
	file := filepath.Join(f.t.TempDir(), "matrix.yaml")
	f.Expect(os.WriteFile(file, []byte(text), 0o600)).To(Succeed())
	cells, err := matrix.Load(file)
	f.Expect(err).NotTo(HaveOccurred(), text)
	f.Expect(cells).To(HaveLen(1))
	f.Expect(e2e.Validate(cells[0], e2e.Process)).To(Succeed())
	f.Expect(e2e.Validate(cells[0], e2e.Kind)).To(Succeed())
	return text, cells[0]
}

func (f *folder) version(text string) matrix.Version {
	version, err := matrix.ParseVersion(text)
	f.Expect(err).NotTo(HaveOccurred())
	return version
}

func TestStockClusterGivesItsVersionsAndAccountsForEveryFlag(t *testing.T) {
	f := newFolder(t, "stock")

	text, cell := f.load()

	f.Expect(cell).To(Equal(matrix.Cell{
		Kubernetes: f.version("1.33.13"), Etcd: f.version("3.5.21"),
		ProgressNotify: matrix.ProgressInterval(5 * time.Second), EtcdArgs: []string{"--snapshot-count=10000"},
	}))
	flags := regexp.MustCompile(`- (--[\w-]+)`).FindAllStringSubmatch(f.read(apiServer)+f.read(etcd), -1)
	f.Expect(flags).To(HaveLen(46))
	f.Expect(strings.Count(text, "# dropped ")).To(Equal(44))
	for _, flag := range flags {
		if name := flag[1]; name != "--snapshot-count" && !strings.HasSuffix(name, "progress-notify-interval") {
			f.Expect(text).To(ContainSubstring("# dropped " + name + ": "))
		}
	}
	f.Expect(text).To(ContainSubstring("--etcd-servers: a cell joins its own servers"))
	f.Expect(text).To(ContainSubstring("--kubelet-client-key: names a file"))
}

func TestExternalEtcdNeedsItsVersionAndIsNotTakenForKubeadms(t *testing.T) {
	f := newFolder(t, "external")
	f.Expect(f.convert()).Error().To(MatchError(ContainSubstring("has no etcd.yaml, so etcd runs elsewhere: name its version with --etcd")))

	f.versions.Etcd = f.version("3.5.12")
	text, cell := f.load()

	f.Expect(cell.Etcd).To(Equal(f.versions.Etcd))
	f.Expect(cell.ProgressNotify).To(Equal(matrix.ProgressOff))
	f.Expect(cell.APIServerArgs).To(ConsistOf("--feature-gates=WatchList=true,ConsistentListFromCache=true",
		"--goaway-chance=0.001", "--min-request-timeout=600", "--watch-cache-sizes=secrets#0"))
	f.Expect(text).To(ContainSubstring("etcd has no manifest here"))
	f.Expect(text).To(ContainSubstring("--etcd-servers-overrides: MATTERS"))
	f.Expect(text).NotTo(MatchRegexp(`192\.0\.2|login\.example|/etc/`), "the value of a dropped flag")
}

func TestImagesGiveTheirRelease(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("3", 64)
	for _, test := range []struct {
		file, image, want string
		vendor            bool
	}{
		{file: etcd, image: "etcd:3.5.12-0", want: "k8s-1.33.13_etcd-3.5.12"},
		{file: etcd, image: "mirror.example:5000/coreos/etcd:v3.6.4" + digest, want: "k8s-1.33.13_etcd-3.6.4"},
		{file: etcd, image: "etcd:3.7.0-rc.0-0", want: "k8s-1.33.13_etcd-3.7.0-rc.0"},
		{file: etcd, image: "etcd:v3.5.12_vmware.3", want: "k8s-1.33.13_etcd-3.5.12", vendor: true},
		{file: apiServer, image: "kube-apiserver:v1.34.4-eks-1-34-9", want: "k8s-1.34.4_etcd-3.5.21", vendor: true},
		{file: apiServer, image: "kube-apiserver-amd64:v1.37.0-rc.1", want: "k8s-1.37.0-rc.1_etcd-3.5.21"},
	} {
		f := newFolder(t, "stock")
		f.replace(test.file, map[string]string{etcd: etcdImage, apiServer: apiServerImage}[test.file], test.image)
		text, cell := f.load()
		f.Expect(cell.ID()).To(BeEquivalentTo(test.want))
		f.Expect(strings.Contains(text, "stands in for")).To(Equal(test.vendor), test.image)
	}
	for _, image := range []string{"mirror.example:5000/kube-apiserver" + digest, "kube-apiserver:latest", "kube-apiserver:4.18.1"} {
		f := newFolder(t, "stock")
		f.replace(apiServer, apiServerImage, image)
		f.Expect(f.convert()).Error().To(MatchError(MatchRegexp(`kube-apiserver.yaml: the tag of its image.*name one with --k8s`)))
		f.versions.Kubernetes = f.version("1.35")
		_, cell := f.load()
		f.Expect(cell.Kubernetes).To(Equal(f.versions.Kubernetes))
	}
}

func TestFlagsAreFoundHoweverTheyAreWritten(t *testing.T) {
	for name, containers := range map[string]string{
		"in args":             `{command: [kube-apiserver], args: [--watch-cache=false, --min-request-timeout=600]}`,
		"as separate words":   `{command: [/usr/local/bin/kube-apiserver, --watch_cache=false, --min-request-timeout], args: [600]}`,
		"for the entry point": `{name: kube-apiserver, args: [--watch-cache=false, " --min-request-timeout=600 "]}`,
		"behind a wrapper":    `{command: [/go-runner, --log-file=/var/log/kube-apiserver], args: [kube-apiserver, --watch-cache=false, --min-request-timeout=600]}`,
		"after a sidecar":     `{command: [probe, --watch-cache=true]}, {command: [kube-apiserver, --watch-cache=false, --min-request-timeout=600]}`,
	} {
		f := newFolder(t, "stock")
		f.versions.Kubernetes = f.version("1.33")
		f.write(apiServer, "{kind: Pod, spec: {containers: ["+containers+"]}}")
		_, cell := f.load()
		f.Expect(cell.APIServerArgs).To(Equal([]string{"--watch-cache=false", "--min-request-timeout=600"}), name)
	}
}

func TestProgressIntervalIsWhatEtcdEndsUpWith(t *testing.T) {
	const flag = "- --watch-progress-notify-interval"
	for _, test := range []struct {
		lines      []string
		want, says string
	}{
		{want: "off"},
		{lines: []string{flag + "=0"}, want: "off"},
		{lines: []string{flag + "=1ms"}, want: "100ms"},
		{lines: []string{flag + "=1s", flag, "- 1m"}, want: "1m0s"},
		{lines: []string{flag + "=$(INTERVAL)"}, want: "off", says: "interval: MATTERS, but its value is set outside"},
		{lines: []string{"- --config-file=/etc/etcd.conf"}, want: "off", says: "--config-file: MATTERS"},
	} {
		f := newFolder(t, "stock")
		f.replace(etcd, intervalFlag, test.lines...)
		text, cell := f.load()
		f.Expect(cell.ProgressNotify.String()).To(Equal(test.want), "%q", test.lines)
		f.Expect(text).To(ContainSubstring(test.says))
	}

	f := newFolder(t, "stock")
	f.replace(etcd, intervalFlag)
	f.replace(etcd, "name: etcd\n    readiness", "env: [{name: ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL, value: 2s}]", "readiness")
	_, cell := f.load()
	f.Expect(cell.ProgressNotify.String()).To(Equal("2s"))
}

func TestTheFoldersTextNeitherLeaksNorBecomesASetting(t *testing.T) {
	f := newFolder(t, "stock")
	_, stock := f.load()
	f.replace(apiServer, anyAPIServerFlag,
		`- "--vendor-password=sesame\netcdProxy: true"`, "- --vendor-token", "- sesame",
		`- "--feature-gates=A=true\netcdProxy: true"`, `- "--runtime-config=a=true --token-auth-file=sesame"`)
	f.replace(apiServer, apiServerImage, `"kube-apiserver:v1.33.13-x\u2028etcdProxy=true\u0085\e[2J"`)
	f.write("etcd.yaml.bak\netcdProxy: true", "not YAML: [")

	text, cell := f.load()

	f.Expect(cell).To(Equal(stock))
	f.Expect(text).NotTo(MatchRegexp("sesame|\x1b"))
	f.Expect(text).To(ContainSubstring("--feature-gates: MATTERS"))
	f.Expect(text).To(ContainSubstring(`# "etcd.yaml.bak\netcdProxy: true" was not read`))
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(f *folder){
		"no such file or directory":          func(f *folder) { f.dir += "/absent" },
		"not a directory":                    func(f *folder) { f.dir += "/" + etcd },
		"has no kube-apiserver.yaml":         func(f *folder) { f.dir = t.TempDir() },
		"etcd.yaml: this is no static pod's": func(f *folder) { f.write(etcd, "") },
		"etcd.yaml: yaml: line":              func(f *folder) { f.replace(etcd, intervalFlag, "\t"+intervalFlag) },
		"larger than the limit of 1 MiB":     func(f *folder) { f.write(etcd, strings.Repeat("#", 1<<20+1)) },
		"more than the limit of 200":         func(f *folder) { f.replace(etcd, intervalFlag, strings.Repeat("- --a\n    ", 200)) },
		"a shell line cannot be read":        func(f *folder) { f.replace(etcd, "- etcd\n", "- sh", "- -c", "- exec etcd --name=a\n") },
		"argument 2 of kube-apiserver":       func(f *folder) { f.replace(apiServer, anyAPIServerFlag, "- --token sesame") },
		`interval: time: missing unit`:       func(f *folder) { f.replace(etcd, "interval=5s", "interval=5") },
		"not a regular file": func(f *folder) {
			f.Expect(os.Remove(filepath.Join(f.dir, etcd))).To(Succeed())
			f.Expect(syscall.Mkfifo(filepath.Join(f.dir, etcd), 0o600)).To(Succeed())
		},
	} {
		f := newFolder(t, "stock")
		spoil(f)
		f.Expect(f.convert()).Error().To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("sesame")))))
	}
}
