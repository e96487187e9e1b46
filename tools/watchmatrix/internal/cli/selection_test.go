package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/cli"
)

type ending struct {
	status         int
	stdout, stderr string
}

// call runs a command that starts no worker.
func call(t *testing.T, args ...string) ending {
	var stdout, stderr strings.Builder
	status := cli.Main(t.Context(), cli.Process{
		Args: args, Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Getenv: func(string) string { return "" },
	})
	return ending{status, stdout.String(), stderr.String()}
}

func matrixFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "matrix.yaml")
	NewWithT(t).Expect(os.WriteFile(path, []byte("kubernetes: 1.33\netcd: 3.6\n"+text), 0o644)).To(Succeed())
	return path
}

func planOf(t *testing.T, args ...string) report.Plan {
	g := NewWithT(t)
	end := call(t, append([]string{"plan", "--format", "json"}, args...)...)
	g.Expect(end.status).To(BeZero(), end.stderr)
	var plan report.Plan
	g.Expect(json.Unmarshal([]byte(end.stdout), &plan)).To(Succeed())
	return plan
}

func TestBadInputIsNamedBeforeAnythingStarts(t *testing.T) {
	knownIssue := func(scenario, violation string) string {
		return matrixFile(t, "knownIssues: [{scenario: "+scenario+", violation: "+violation+"}]\n")
	}
	for name, test := range map[string]struct{ args, says []string }{
		"a version":         {[]string{"run", "--k8s", "banana"}, []string{"--k8s", `"banana"`, "1.33"}},
		"an etcd version":   {[]string{"run", "--etcd", "3.6,x"}, []string{"--etcd", `"x"`, "3.5"}},
		"a suite":           {[]string{"run", "--suite", "watchlsit"}, []string{`"watchlsit"`, "watchlist", "storage"}},
		"a focus":           {[]string{"run", "--focus", "nothing/*"}, []string{`"nothing/*"`, "watchlist"}},
		"a missing file":    {[]string{"run", "--matrix", "absent.yaml"}, []string{"absent.yaml", "no such file"}},
		"a key":             {[]string{"run", "--matrix", matrixFile(t, "etcdProxi: true\n")}, []string{"etcdProxi", "etcdProxy"}},
		"a suite in a file": {[]string{"run", "--matrix", matrixFile(t, "suites: storag\n")}, []string{"k8s-1.33_etcd-3.6", `"storag"`}},
		"a known scenario":  {[]string{"run", "--matrix", knownIssue("storage/nope", "lost-event")}, []string{`"storage/nope"`, "exec/command"}},
		"a known violation": {[]string{"run", "--matrix", knownIssue("watchlist/stream", "lots-event")}, []string{`"lots-event"`, "lost-event"}},
		"a backend":         {[]string{"run", "--backend", "minikube"}, []string{`"minikube"`, "kind", "process"}},
		"a refused setting": {[]string{"run", "--backend", "kind", "--kcp", "0.26"}, []string{"kcp-0.26", "kind"}},
		"an interval":       {[]string{"run", "--progress-notify", "5"}, []string{`"5"`, "off", "5s"}},
		"a cell":            {[]string{"run", "--k8s", "1.33", "--cell", "k8s-1.34_etcd-3.6"}, []string{`"k8s-1.34_etcd-3.6"`, "k8s-1.33_etcd-3.6"}},
		"an empty cell":     {[]string{"run", "--cell", ""}, []string{"--cell is empty"}},
		"an empty command":  {[]string{"run", "--exec", " "}, []string{"--exec is empty"}},
		"a shard":           {[]string{"run", "--shard", "0/2"}, []string{`"0/2"`, "from 1"}},
		"cell and shard":    {[]string{"run", "--shard", "1/2", "--cell", "k8s-1.33_etcd-3.6"}, []string{"cell", "shard"}},
		"no repeats":        {[]string{"run", "--repeat", "0"}, []string{"--repeat 0", "from 1"}},
		"parallel":          {[]string{"run", "--parallel", "-1"}, []string{"--parallel -1"}},
		"a source":          {[]string{"run", "--source", "ftp"}, []string{`"ftp"`, "download", "build"}},
		"a file as --out":   {[]string{"run", "--out", matrixFile(t, "")}, []string{"matrix.yaml", "folder"}},
		"a flag":            {[]string{"run", "--kubernetes", "1.33"}, []string{"--kubernetes", "watchmatrix run --help"}},
		"an argument":       {[]string{"run", "1.33"}, []string{`"1.33"`, "watchmatrix run --help"}},
		"a command":         {[]string{"plna"}, []string{`"plna"`, "plan"}},
		"a help topic":      {[]string{"help", "plna"}, []string{`"plna"`, "plan"}},
		"a shell":           {[]string{"completion", "tcsh"}, []string{`"tcsh"`, "bash, zsh"}},
		"a plan's format":   {[]string{"plan", "--format", "xml"}, []string{`"xml"`, "table, json or github"}},
		"a fetch's format":  {[]string{"fetch", "--format", "xml"}, []string{`"xml"`, "text or json"}},
		"two paths in one":  {[]string{"fetch", "--etcd", "3.5.12,3.6", "--format", "json"}, []string{"one version of each"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			home := t.TempDir()
			t.Chdir(home)
			// Should the input be accepted after all, this cache, being no folder, keeps anything from starting.
			t.Setenv("WATCHMATRIX_CACHE", os.DevNull)
			t.Setenv("PATH", "")

			end := call(t, test.args...)
			g.Expect(end.status).To(Equal(2), end.stderr)
			for _, words := range test.says {
				g.Expect(end.stderr).To(ContainSubstring(words))
			}
			g.Expect(end.stdout).To(BeEmpty())
			g.Expect(os.ReadDir(home)).To(BeEmpty())
		})
	}
}

func TestPlanIsPartialWhenDefaultScenariosAreLeftOut(t *testing.T) {
	g := NewWithT(t)
	whole := planOf(t)
	g.Expect(whole.Cells).To(HaveLen(15))
	g.Expect(whole.Partial).To(BeEmpty())
	g.Expect(planOf(t, "--suite", "all").Partial).To(BeEmpty())
	g.Expect(planOf(t, "--focus", "watchlist/stream").Partial).To(ConsistOf(HavePrefix("focus watchlist/stream leaves out")))
	g.Expect(planOf(t, "--suite", "storage, wildcard").Partial).To(ConsistOf(HavePrefix("suite storage, wildcard leaves out")))

	oneNarrowCell := matrixFile(t, "include: [{name: narrow, kubernetes: 1.33, etcd: 3.6, suites: storage}]\n")
	g.Expect(planOf(t, "--matrix", oneNarrowCell).Partial).To(ConsistOf(HaveSuffix("in 1 of 2 cells")))

	twoMinors := matrixFile(t, "include: [{kubernetes: 1.34, etcd: 3.6}]\n")
	g.Expect(planOf(t, "--matrix", twoMinors, "--k8s", "1.34").Partial).To(ConsistOf(ContainSubstring("leaves out cells")))
	g.Expect(planOf(t, "--matrix", twoMinors, "--etcd", "3.6").Partial).To(BeEmpty())
}

func TestPlansDifferWhenTheirCellsDo(t *testing.T) {
	g := NewWithT(t)
	digest := func(args ...string) string {
		return planOf(t, append([]string{"--etcd", "3.6"}, args...)...).Cells[0].Digest
	}
	g.Expect(digest("--k8s", "V1.33.x", "--backend", "process")).To(Equal(digest("--k8s", "1.33")))
	g.Expect(digest("--etcd-arg=--debug")).NotTo(Equal(digest()))
	g.Expect(digest("--exec", "make a")).NotTo(Equal(digest("--exec", "make b")))
}

func TestShardsDivideThePlan(t *testing.T) {
	var cells []report.PlannedCell
	for _, shard := range []string{"1/4", "2/4", "3/4", "4/4"} {
		cells = append(cells, planOf(t, "--shard", shard).Cells...)
	}
	NewWithT(t).Expect(cells).To(ConsistOf(planOf(t).Cells))
}

func TestPlanForPeopleAndForGitHub(t *testing.T) {
	g := NewWithT(t)
	selection := []string{"plan", "--k8s", "1.33, V1.34", "--etcd", "3.6.x", "--progress-notify", "off"}
	g.Expect(call(t, selection...).stdout).To(MatchRegexp(`(?m)^k8s-1.34_etcd-3.6 +1.34 +3.6 +\d+ +progress interval off$`))
	g.Expect(call(t, append(selection, "--format", "github")...).stdout).To(Equal(`{"include":[` +
		`{"id":"k8s-1.33_etcd-3.6","kubernetes":"1.33","etcd":"3.6"},` +
		`{"id":"k8s-1.34_etcd-3.6","kubernetes":"1.34","etcd":"3.6"}]}` + "\n"))
}

func TestHelpDescribesACommand(t *testing.T) {
	NewWithT(t).Expect(call(t, "help", "plan").stdout).To(Equal(call(t, "plan", "--help").stdout))
	NewWithT(t).Expect(call(t, "help").stdout).To(ContainSubstring("Available Commands"))
}

func TestCompletionOffersValues(t *testing.T) {
	g := NewWithT(t)
	g.Expect(call(t, "completion", "bash").stdout).To(ContainSubstring("__start_watchmatrix"))
	g.Expect(call(t, "__complete", "run", "--focus", "").stdout).To(ContainSubstring("watchlist/stream\n"))
	g.Expect(call(t, "__complete", "plan", "--suite", "").stdout).To(ContainSubstring("storage\n"))
}
