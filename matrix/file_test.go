package matrix

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// safeID is what may go into a file name, a shell word and a job's name as it is.
const safeID = `^(k8s|kcp)-[a-z0-9._-]+$`

// oneCell is the least that a file must say.
const oneCell = "kubernetes: 1.33\netcd: 3.6\n"

func parse(text string) ([]Cell, error) { return parseFile("/nowhere", []byte(text)) }

func cellsOf(t *testing.T, text string) []Cell {
	t.Helper()
	cells, err := parse(text)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return cells
}

func ids(cells []Cell) []string {
	var all []string
	for _, cell := range cells {
		all = append(all, string(cell.ID()))
	}
	return all
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return string(data)
}

func write(t *testing.T, path, text string, mode os.FileMode) string {
	t.Helper()
	g := gomega.NewWithT(t)
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(gomega.Succeed())
	g.Expect(os.WriteFile(path, []byte(text), mode)).To(gomega.Succeed())
	return path
}

func TestAVersion1FileKeepsItsMeaning(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := Load("testdata/v1.yaml")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(json.Marshal(cells)).To(gomega.MatchJSON(read(t, "testdata/v1.cells.json")))
	g.Expect(ids(cells)).To(gomega.Equal([]string{
		"k8s-1.30_etcd-3.5.12", "k8s-1.35.12_etcd-3.5.12", "k8s-1.35.12_etcd-3.6", "k8s-1.36_etcd-3.5.21_slow-progress",
		"k8s-1.36_etcd-3.5.21_upgrade", "k8s-1.33_etcd-3.6_images", "kcp-0.26.0_etcd-3.5.21",
	}))
}

// Beside each file is what that release made of it. A cell whose digest changed would not merge with its older results.
func TestTheFilesOfAReleaseGiveTheSameCells(t *testing.T) {
	g := gomega.NewWithT(t)
	paths, err := filepath.Glob("testdata/release-*/*.yaml")
	g.Expect(paths, err).NotTo(gomega.BeEmpty())
	for _, path := range paths {
		cells, err := parseFile("/files", []byte(read(t, path)))
		g.Expect(err).NotTo(gomega.HaveOccurred(), path)
		var digests strings.Builder
		for _, cell := range cells {
			definition, err := json.Marshal(cell)
			g.Expect(err).NotTo(gomega.HaveOccurred())
			fmt.Fprintf(&digests, "%x  %s\n", sha256.Sum256(definition), cell.ID())
		}
		g.Expect(digests.String()).To(gomega.Equal(read(t, path+".sha256")), path)
	}
}

func TestFilesAsPeopleTypeThemGiveTheCleanFilesCells(t *testing.T) {
	const clean = "kubernetes: [\"1.30\", \"1.34\"]\netcd: [\"3.6\"]\napiserverArgs: [\"--v=2\"]\n"
	const rest = "\netcd: 3.6\napiserverArgs: --v=2\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())

	for name, text := range map[string]string{
		"byte order mark":     "\uFEFF" + clean,
		"UTF-16":              utf16,
		"CRLF":                "kubernetes:\r\n  - 1.30\r\n  - 1.34\r\netcd: 3.6\r\napiserverArgs: --v=2\r\n",
		"comments":            "# top\n\nkubernetes: [1.30, 1.34] # why" + rest + "# end",
		"a tight comment":     "kubernetes: [1.30, 1.34]# why" + rest,
		"a tab after a brace": "{\tkubernetes: [1.30, 1.34], etcd: 3.6, apiserverArgs: --v=2}",
		"document markers":    "# top\n---\n" + clean + "...\n",
		"a stray marker":      clean + "---\n",
		"unquoted, single":    "kubernetes: [1.30, 1.34]" + rest,
		"a list in one value": "kubernetes: 1.30, V1.34" + rest,
		"other spellings":     "version: '1'\nkubernetes: [v1.30, ' 1.34.x ', 1.30]\netcd: 3.6.X\napiserverArgs: v=2",
		"keys left empty":     clean + "include:\nexclude:\nname: ~\nupgrade:\n",
		"anchors":             "x-old: &old 1.30\nkubernetes: [*old, 1.34]" + rest,
		"a merge":             "x-base: &base {kubernetes: [1.30, 1.34], etcd: 3.5.12}\n<<: *base" + rest,
		"several merges":      "x-a: &a {kubernetes: [1.30, 1.34]}\nx-b: &b {kubernetes: 1.35, etcd: 3.6}\n<<: *a\n<<: *b\napiserverArgs: --v=2",
		"a list of merges":    "x-all: &all [{kubernetes: [1.30, 1.34]}, {<<: {kubernetes: 1.35}}]\n<<: *all" + rest,
		"only an include":     "include: {kubernetes: [1.30, 1.34], etcd: 3.6, apiserverArgs: --v=2}",
		"JSON":                `{"$schema":"matrix.schema.json","kubernetes":[1.30,"1.34"],"etcd":3.6,"apiserverArgs":["--v=2"]}`,
		"JSON escapes":        `{"version":1.0,"x-note":"\/ \ud83d\ude00 \"","kubernetes":"1.30\n1.34","etcd":3.6,"apiserverArgs":"--v\u003d2"}`,
		"JSON with tabs":      "\uFEFF{\r\n\t\"kubernetes\": [\r\n\t\t1.30,\r\n\t\t1.34\r\n\t],\r\n\t\"etcd\": 3.6,\r\n\t\"apiserverArgs\": \"--v=2\"\r\n}",
	} {
		t.Run(name, func(t *testing.T) {
			gomega.NewWithT(t).Expect(Load(write(t, filepath.Join(t.TempDir(), "m.yaml"), text, 0o600))).To(gomega.Equal(cellsOf(t, clean)))
		})
	}
}

func TestShortFormsOfSettings(t *testing.T) {
	for short, long := range map[string]string{
		"etcdMembers: 3":                   "etcdMembers: [{}, {}, {}]",
		"etcdMembers: [3.5.12, {}]":        "etcdMembers: [{version: 3.5.12}, {}]",
		"etcdProxy: Yes":                   "etcdProxy: true",
		"aggregated: Gate-Off":             "aggregated: gate-off",
		"suites: Watchlist, storage":       "suites: [watchlist, storage]",
		"etcdArgs: [-log-level=warn, a=b]": "etcdArgs: [--log-level=warn, --a=b]",
	} {
		gomega.NewWithT(t).Expect(parse(oneCell+short)).To(gomega.Equal(cellsOf(t, oneCell+long)), short)
	}
}

func TestIncludedCellsInheritSettingsButNotFromEachOther(t *testing.T) {
	g := gomega.NewWithT(t)
	cells := cellsOf(t, oneCell+`
name: top
etcdArgs: [--a, --b, --c]
etcdProxy: true
etcdMembers: 3
suites: storage
include:
  - {kubernetes: 1.34, etcd: 3.6, etcdArgs: --d, etcdProxy: false, etcdMembers: [3.5.21], focus: watchlist/*}
  - {kubernetes: 1.35, etcd: 3.6, etcdArgs: --e}
`)
	g.Expect(json.Marshal(cells)).To(gomega.MatchJSON(`[
		{"name": "top", "kubernetes": "1.33", "etcd": "3.6", "etcdArgs": ["--a", "--b", "--c"],
		 "etcdProxy": true, "etcdMembers": [{}, {}, {}], "suites": ["storage"]},
		{"kubernetes": "1.34", "etcd": "3.6", "etcdArgs": ["--a", "--b", "--c", "--d"],
		 "etcdMembers": [{"version": "3.5.21"}], "focus": ["watchlist/*"]},
		{"kubernetes": "1.35", "etcd": "3.6", "etcdArgs": ["--a", "--b", "--c", "--e"],
		 "etcdProxy": true, "etcdMembers": [{}, {}, {}], "suites": ["storage"]}]`))
}

func TestExcludeTakesMinorsMayOverlapAndSparesIncludes(t *testing.T) {
	cells := cellsOf(t, `
kubernetes: [1.33, 1.34]
kcp: 0.26
etcd: [3.5.12, 3.5.21, 3.6]
exclude: [{etcd: 3.5}, {kubernetes: 1.33, etcd: [3.5.12, 3.6]}]
include: {kubernetes: 1.33, etcd: 3.5.12}
`)
	gomega.NewWithT(t).Expect(ids(cells)).To(gomega.Equal([]string{"k8s-1.34_etcd-3.6", "kcp-0.26_etcd-3.6", "k8s-1.33_etcd-3.5.12"}))
}

func TestBinariesAreFoundFromTheFileNotTheWorkingFolder(t *testing.T) {
	g := gomega.NewWithT(t)
	root := t.TempDir()
	t.Setenv("HOME", root)
	server := write(t, filepath.Join(root, "my project", "my bin", "kube-apiserver"), "", 0o700)
	etcd := write(t, filepath.Join(root, "etcd"), "", 0o700)
	write(t, filepath.Join(root, "my project", "m.yaml"), oneCell+"binaries: {apiserver: my bin/kube-apiserver, etcd: ~/etcd}", 0o600)
	t.Chdir(root)

	g.Expect(Load("my project/m.yaml")).To(gomega.ConsistOf(gomega.HaveField("Binaries", Binaries{APIServer: server, Etcd: etcd})))

	for text, want := range map[string]string{
		oneCell + "binaries: {etcd: my project}":            `m.yaml:3: .* is not an executable file`,
		oneCell + "binaries: {etcd: m.yaml}":                `m.yaml:3: .* is not an executable file`,
		oneCell + "binaries: {kcp: etcd}":                   `m.yaml:1: .* no use for binaries.kcp`,
		"kcp: 0.26\netcd: 3.6\nbinaries: {apiserver: etcd}": `m.yaml:1: .* no use for binaries.apiserver`,
	} {
		g.Expect(Load(write(t, "m.yaml", text, 0o600))).Error().To(gomega.MatchError(gomega.MatchRegexp(want)))
	}
}

func TestTheManualsExamplesLoad(t *testing.T) {
	g := gomega.NewWithT(t)
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, "../docs/matrix-file.md"), -1)
	g.Expect(examples).NotTo(gomega.BeEmpty())
	for _, example := range examples {
		g.Expect(parse(example[1])).NotTo(gomega.BeEmpty())
		g.Expect(validate(t, compiledSchema(t), example[1])).To(gomega.Succeed())
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add(read(f, "testdata/v1.yaml"))
	f.Add(`{"kubernetes":[1.30],"etcd":"3.6","name":"../A b"}`)
	f.Add("x-a: &a {etcd: 3.6, <<: {kcp: 0.26}}\ninclude: [*a, {<<: *a, name: b}]")
	for _, mistake := range mistakes() {
		f.Add(mistake.text)
	}
	placed := regexp.MustCompile(`^[1-9]\d*: \P{Cc}{1,1000}\P{Cc}{0,1000}$`)
	f.Fuzz(func(t *testing.T, text string) {
		g := gomega.NewWithT(t)
		cells, err := parse(text)
		if err != nil {
			g.Expect(placed.MatchString(err.Error())).To(gomega.BeTrue(), "want one short line with a line number, got %q", err)
			return
		}
		g.Expect(cells).NotTo(gomega.BeEmpty())
		seen := map[string]bool{}
		for _, id := range ids(cells) {
			g.Expect(id).To(gomega.MatchRegexp(safeID))
			g.Expect(seen).NotTo(gomega.HaveKey(id))
			seen[id] = true
		}
		// A worker gets its cell as JSON.
		encoded, err := json.Marshal(cells)
		g.Expect(err).NotTo(gomega.HaveOccurred())
		var decoded []Cell
		g.Expect(json.Unmarshal(encoded, &decoded)).To(gomega.Succeed())
		g.Expect(decoded).To(gomega.Equal(cells))
	})
}

func TestAFrontRunsFromTheFilesFolderAndCanBeLeftOut(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := parseFile("/stack", []byte(oneCell+"front: |\n  cd proxy\n  ./start\ninclude: {kcp: 0.26, etcd: 3.6, front: false}"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(cells).To(gomega.HaveExactElements(
		gomega.HaveField("Front", Front{Run: "cd proxy\n./start", Dir: "/stack"}), gomega.HaveField("Front", Front{})))
	g.Expect(cells[0].Settings()).To(gomega.Equal([]string{"front cd proxy ./start"}))

	for _, value := range []string{"true", "' '", `"a\0b"`} {
		g.Expect(parse(oneCell+"front: "+value)).Error().To(gomega.MatchError(gomega.ContainSubstring("shell line")), value)
	}
	g.Expect(parse("{kcp: 0.26, etcd: 3.6, front: ./start}")).Error().To(gomega.MatchError(gomega.ContainSubstring("cannot have a reverse proxy")))
}

func TestEachClientGetsCellsOfItsOwn(t *testing.T) {
	g := gomega.NewWithT(t)
	cells, err := parseFile("/files", []byte(`
kubernetes: [1.33, 1.35]
clients:
  - {name: Go, run: ./informer}
  - {name: python, run: python3 w.py, knownIssues: {scenario: client/close, violation: hot-loop}}
include:
  - {kubernetes: 1.34, etcd: 3.6, clients: []}
  - {etcd: 3.5.12, clients: {name: other, run: ./other}}
`))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	var ids []report.CellID
	for _, cell := range cells {
		ids = append(ids, cell.ID())
	}
	g.Expect(ids).To(gomega.Equal([]report.CellID{
		"k8s-1.33_etcd-3.6_go", "k8s-1.33_etcd-3.6_python", "k8s-1.35_etcd-3.6_go", "k8s-1.35_etcd-3.6_python",
		"k8s-1.34_etcd-3.6", "k8s-1.36_etcd-3.5.12_other",
	}))
	g.Expect(cells[0].Client).To(gomega.Equal(&Client{Name: "Go", Run: "./informer", Dir: "/files"}))
	g.Expect(cells[0].KnownIssues).To(gomega.BeEmpty())
	g.Expect(cells[1].KnownIssues).To(gomega.HaveLen(1))

	g.Expect(parse("clients: {name: a, run: b}")).To(gomega.ConsistOf(gomega.HaveField("ID()", report.CellID("k8s-1.36_etcd-3.6_a"))))
	for text, message := range map[string]string{
		"clients: {name: a}":                              `needs a "name" and a shell line`,
		"clients: {name: a, run: ''}":                     "is empty",
		"clients: [{name: a, run: b}, {name: A, run: c}]": `both called "a"`,
	} {
		g.Expect(parse(text)).Error().To(gomega.MatchError(gomega.ContainSubstring(message)), text)
	}
}
