package matrix

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

// A mistake is a file, the line at fault and a pattern for the cause.
type mistake struct {
	text  string
	line  int
	cause string
}

func mistakes() []mistake {
	const issue = oneCell + "knownIssues:\n  - scenario: watchlist/stream\n    violation: stalled\n"
	return []mistake{
		{"", 1, `the file is empty`},
		{"# only a comment\n", 1, `the file is empty`},
		{"- 1.33\n", 1, `expected "key: value" pairs, found a list`},
		{"version: 1\n", 1, `the file gives no cell`},
		{"kubernetes: 1.33\n", 1, `there is no "etcd"`},
		{"etcd: 3.6\n", 1, `there is no "kubernetes" or "kcp"`},
		{"newKey: 1\nversion: 2\n", 2, `reads matrix files of version 1, not "2"`},

		{oneCell + "---\n" + oneCell, 4, `a second document`},
		{oneCell + "etcd: 3.5.12\n", 3, `"etcd" is given twice, first on line 2`},
		{oneCell + "include:\n\t- name: a\n", 4, `indent with spaces, not tabs`},
		{oneCell + "upgrade:\n\u00a0\u00a0name: a\n", 4, `unknown key "\\u00a0\\u00a0name"`},
		{"version:\u00a01\n" + oneCell, 2, `line 1 has a no-break space`},
		{"```yaml\n" + oneCell + "```\n", 1, `not valid YAML`},
		{"// cells\n{\"etcd\": 3.6}", 2, `not valid YAML`},
		{oneCell + "name: caf\xe9\n", 3, `UTF-8`},
		{oneCell + "focus: */stream\n", 3, `put quotes around`},
		{oneCell + "suites: *typo\n", 3, `unknown anchor 'typo'`},
		{oneCell + "include:\n  - name: a\n    etcd: 3.6\n   kcp: 0.26\n", 6, `not valid YAML`},
		{"{\n  \"kubernetes\": \"1.33\",\n  \"etcd\": \"3.6\"\n  \"name\": \"a\"\n}\n", 3, `not valid YAML`},
		{oneCell + "<<: a\n", 1, `merge requires map`},
		{oneCell + "~: a\n", 3, `expected a key, found nothing`},
		{oneCell + "name: {{ .Name }}\n", 3, `expected a key, found "key: value" pairs`},

		{"kubernets: 1.33\n", 1, `unknown key "kubernets"; did you mean "kubernetes"\?`},
		{"k8s: 1.33\n", 1, `did you mean "kubernetes"\?`},
		{"ETCD: 3.6\n", 1, `did you mean "etcd"\?`},
		{oneCell + "progress-notify: 1s\n", 3, `did you mean "progressNotify"\?`},
		{oneCell + "include:\n  - upgrade:\n      too: 3.6\n", 5, `unknown key "too"; did you mean "to"\?`},
		{oneCell + "banana: 1\n", 3, `unknown key "banana" \(accepted: .*kubernetes`},
		{oneCell + "name: banana\nbanana:\n  a: b\n", 4, `unknown key "banana"`},
		{oneCell + "x-a: &a {banana: 1}\n<<: *a\n", 3, `unknown key "banana"`},
		{oneCell + "pear: 1\napple: 1\n", 3, `unknown key "pear"`},
		{oneCell + "include: {etcd:3.6}\n", 3, `put a space after "etcd:"`},

		{"etcd: 3.6\r\nkubernetes:\r\n  - 1.33\r\n  - banana\r\n", 4, `"banana" is not a version of Kubernetes`},
		{"etcd: 3.6\nkubernetes: 1.3\n", 2, `"1.3" is not a version of Kubernetes`},
		{"etcd: 3.6\nkubernetes:\n  - 1.33\n  -\n", 4, `an item of the list is empty`},
		{oneCell + "name: [a, b]\n", 3, `expected a single value, found a list`},
		{oneCell + "name: '--'\n", 3, `"--" is not a name`},
		{oneCell + "name: \"a\\n::error::\"\n", 3, `is not a name`},
		{oneCell + "progressNotify: 5\n", 3, `"5" is not a progress interval`},
		{oneCell + "etcdProxy: maybe\n", 3, `"maybe" is neither true nor false`},
		{oneCell + "aggregated: drop\n", 3, `"drop" is not one of forward, strip and gate-off`},
		{oneCell + "apiserverArgs: [--v, 4]\n", 3, `"4" is not a flag`},
		{oneCell + "apiserverArgs: --v 4\n", 3, `"--v 4" is not a flag: write --name=value`},
		{oneCell + "apiserverArgs: --v=4 --profiling\n", 3, `more than one flag`},
		{oneCell + "apiserverArgs: [--feature-gates=A=true,B=false]\n", 3, `"B=false" .* put quotes`},
		{oneCell + "etcdMembers: 8\n", 3, `from 1 to 7`},
		{oneCell + "etcdMembers: [{advertiseHost: 'https://a:1'}]\n", 3, `is not a host name`},
		{oneCell + "images: {node: a b}\n", 3, `"a b" is not an image`},
		{oneCell + "binaries: {etcd: bin/etcd}\n", 3, `/bin/etcd": no such file.*starts at the matrix file`},
		{oneCell + "upgrade: {to: 3.5.21}\n", 1, `k8s-1.33_etcd-3.6: upgrade.to is 3.5.21, which is older`},

		{oneCell + "exclude: [{}]\n", 3, `name the .* versions to leave out`},
		{oneCell + "exclude: {etcd: 3.5}\n", 3, `no cell has etcd 3.5; the cells have etcd \[3.6\]`},
		{oneCell + "exclude: {etcd: 3.6}\n", 1, `the file gives no cell`},
		{oneCell + "include:\n  - {kubernetes: 1.34}\n", 4, `include: there is no "etcd"`},
		{oneCell + "include:\n  - {kubernetes: v1.33, etcd: 3.6.x}\n", 4, `already a cell k8s-1.33_etcd-3.6`},
		{oneCell + "name: A b\ninclude:\n  - {kubernetes: 1.33, etcd: 3.6, name: a_B}\n", 5, `already a cell k8s-1.33_etcd-3.6_a-b`},

		{oneCell + "knownIssues: {violation: stalled}\n", 3, `there is no "scenario"`},
		{oneCell + "knownIssues: {scenario: watchlist/stream}\n", 3, `there is no "violation"`},
		{oneCell + "knownIssues: {scenario: watchlist}\n", 3, `"watchlist" is not a scenario`},
		{issue + "    link: javascript:alert(1)\n", 6, `is not a link`},
		{issue + "    when: {etcd: old}\n", 6, `"old" is not a range`},
		{issue + "    when: {etcd: ''}\n", 6, `"" is not a range`},
		{issue + "    when: {etcd: []}\n", 6, `the list is empty`},
		{issue + "    when:\n      etcd: >=3.6\n", 7, `put quotes around`},
		{issue + "    when:\n      etcd: !=3.6\n", 7, `put quotes around`},
		{issue + "    when: {gates: {WatchList: 2}}\n", 6, `"2" is neither true nor false`},
		{issue + "    when: {gates: {WatchList: }}\n", 6, `the gate "WatchList": "" is neither`},
		{issue + "    when: {gates: WatchList=true}\n", 6, `expected "key: value" pairs`},
	}
}

func TestAMistakeIsToldWithFileLineAndCause(t *testing.T) {
	for _, m := range mistakes() {
		t.Run(m.cause, func(t *testing.T) {
			path := write(t, filepath.Join(t.TempDir(), "m.yaml"), m.text, 0o600)
			gomega.NewWithT(t).Expect(Load(path)).Error().To(gomega.MatchError(gomega.MatchRegexp(`/m\.yaml:%d: .*%s`, m.line, m.cause)))
		})
	}
}

func TestAMistakeQuotesNoShellLine(t *testing.T) {
	for _, text := range []string{"hunter2", "clients: hunter2", "clients: [hunter2]", "front: [hunter2]", "front: !hunter2", "<<: hunter2", "upgrade: hunter2"} {
		gomega.NewWithT(t).Expect(parse(text)).Error().To(gomega.MatchError(gomega.Not(gomega.ContainSubstring("hunter2"))), text)
	}
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	g := gomega.NewWithT(t)
	dir := t.TempDir()
	g.Expect(Load(filepath.Join(dir, "m.yaml"))).Error().To(gomega.And(
		gomega.MatchError(fs.ErrNotExist), gomega.MatchError(gomega.ContainSubstring("m.yaml"))))
	g.Expect(Load(dir)).Error().To(gomega.MatchError(gomega.ContainSubstring(dir + ": is a directory")))
}

// numbered is a YAML list of the format filled with 0 to count-1.
func numbered(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(items, ", ") + "]\n"
}

func TestLimits(t *testing.T) {
	g := gomega.NewWithT(t)
	load := func(text string) ([]Cell, error) {
		return Load(write(t, filepath.Join(t.TempDir(), "m.yaml"), text, 0o600))
	}
	fullGrid := "kubernetes: " + numbered("1.33.%d", 100) + "etcd: " + numbered("3.6.%d", 10)
	fullFile := oneCell + strings.Repeat("#", 1<<20-len(oneCell))
	laughs := "x-0: &a0 [a, a]\n"
	for i := range 60 {
		laughs += fmt.Sprintf("x-%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n", i, i+1)
	}

	g.Expect(load(fullGrid)).To(gomega.HaveLen(1000))
	g.Expect(load(fullFile)).To(gomega.HaveLen(1))
	g.Expect(load(oneCell + "etcdArgs: " + numbered("--f%d", 200))).To(gomega.HaveLen(1))

	for _, c := range []struct{ text, want string }{
		{fullFile + "#", "larger than the limit of 1 MiB"},
		{fullGrid + "kcp: 0.26", "1010 cells are more than the limit of 1000"},
		{fullGrid + "include: {kcp: 0.26, etcd: 3.6}", "1001 cells are more than the limit of 1000"},
		{oneCell + "etcdArgs: " + numbered("--f%d", 201), "longer than the limit of 200"},
		{"{" + strings.Trim(numbered("x-%d: 1", 1001), "[]\n") + "}", "more keys than the limit of 1000"},
		{strings.Repeat("a: 1\n", 40_000), "given twice"},
		{oneCell + "exclude: " + numbered("{etcd: 3.6.%d}", 1001), "longer than the limit of 1000"},
		{laughs, "m.yaml:15: with its aliases written out"},
		// Nothing else may look at a file before its size is known.
		{"x-a: {b: 1, b: 2}\nx-b: &b {<<: *b}", "with its aliases written out"},
		{"x-a: &a [*a]", "with its aliases written out"},
		{"x-a: &a " + strings.Repeat("a", 500_000) + "\nx-b: [" + strings.Repeat("*a,", 10) + "]", "with its aliases written out"},
		{"x-a: " + strings.Repeat("[", 100_000), "exceeded max depth"},
	} {
		g.Expect(load(c.text)).Error().To(gomega.MatchError(gomega.ContainSubstring(c.want)))
	}
	g.Expect(Load("/dev/zero")).Error().To(gomega.MatchError(gomega.ContainSubstring("larger than the limit")))
}
