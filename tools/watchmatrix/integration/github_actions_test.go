package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/watchmatrix/watchmatrix/internal/resultfile"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// quickFocus fails on etcd 3.5.12, as known, and passes on the later ones.
const quickFocus = "storage/delete-at-compaction"

// definition is as much of a workflow or a composite action as is needed to play it.
type definition struct {
	Env    map[string]string
	Inputs map[string]struct{ Default string }
	Jobs   map[string]job
	Runs   job
}

type job struct {
	Env   map[string]string
	Steps []struct {
		Uses, Run string
		Env, With map[string]string
	}
}

// actions stands in for GitHub: it gives each job a new folder, and passes artifacts between them.
type actions struct {
	t         *testing.T
	file      definition
	artifacts string
	// values are those of the ${{ }} expressions.
	values map[string]string
}

func newActions(t *testing.T, path string) *actions {
	g := NewWithT(t)
	a := &actions{t: t, artifacts: t.TempDir(), values: map[string]string{}}
	data, err := os.ReadFile(filepath.Join("../../../.github", path))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Unmarshal(data, &a.file)).To(Succeed())
	return a
}

// expand knows only what happens on demand: of an expression's terms, it takes the last that has a value here.
func (a *actions) expand(text string) string {
	return regexp.MustCompile(`\$\{\{.*?\}\}`).ReplaceAllStringFunc(text, func(expression string) string {
		for _, term := range slices.Backward(strings.Fields(expression)) {
			if value, known := a.values[term]; known {
				return value
			}
		}
		a.t.Fatalf("no value for %s", expression)
		return ""
	})
}

// play runs a job's steps on u's machine, and returns its last command, which must exit with that status.
func (a *actions) play(u *user, j job, status int) (last *command) {
	u.env = append(u.env, "GITHUB_ACTIONS=true", "GITHUB_OUTPUT="+u.path("output"), "GITHUB_STEP_SUMMARY="+u.path("summary"))
	remaining := 0
	for _, step := range j.Steps {
		if step.Run != "" {
			remaining++
		}
	}
	for _, step := range j.Steps {
		action, _, _ := strings.Cut(step.Uses, "@")
		switch {
		case action == "actions/upload-artifact":
			if name := a.expand(step.With["name"]); name != "" {
				u.Expect(os.CopyFS(filepath.Join(a.artifacts, name), os.DirFS(u.path(a.expand(step.With["path"]))))).To(Succeed())
			}
		case action == "actions/download-artifact":
			a.download(u, step.With)
		case step.Run == "make build":
			remaining--
			install(u, "bin")
		case step.Run != "":
			u.Expect(step.Run).NotTo(ContainSubstring("${{"), "values reach a script through env, never as part of it")
			for _, env := range []map[string]string{a.file.Env, j.Env, step.Env} {
				for name, value := range env {
					u.env = append(u.env, name+"="+a.expand(value))
				}
			}
			u.write("step.sh", step.Run)
			want := 0
			if remaining--; remaining == 0 {
				want = status
			}
			last = u.run(want, "bash --noprofile --norc -eo pipefail step.sh")
		}
	}
	return last
}

func (a *actions) download(u *user, with map[string]string) {
	found, err := filepath.Glob(filepath.Join(a.artifacts, with["name"]+with["pattern"]))
	u.Expect(found, err).NotTo(BeEmpty())
	for _, artifact := range found {
		into := u.path(with["path"])
		if len(found) > 1 {
			into = filepath.Join(into, filepath.Base(artifact))
		}
		u.Expect(os.CopyFS(into, os.DirFS(artifact))).To(Succeed())
	}
}

// install saves building the program again. The script is small to copy from job to job.
func install(u *user, dir string) {
	u.Expect(os.MkdirAll(u.path(dir), 0o755)).To(Succeed())
	u.Expect(os.WriteFile(u.path(dir, "watchmatrix"), fmt.Appendf(nil, "#!/bin/sh\nexec %q \"$@\"\n", program()), 0o755)).To(Succeed())
}

func verdictsOf(r report.Report) (verdicts []string) {
	for _, cell := range r.Cells {
		for _, result := range cell.Results {
			verdicts = append(verdicts, fmt.Sprintln(cell.ID, cell.Status, result.Scenario, result.Outcome, result.Expected, result.Violation))
		}
	}
	return verdicts
}

func TestTheMatrixWorkflowGetsTheVerdictsOfASingleRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	single := u.start("watchmatrix run --backend process --k8s 1.33 --etcd 3.5.12,3.6 --out single --focus " + quickFocus)

	a := newActions(t, "workflows/matrix.yml")
	a.values = map[string]string{"inputs.kubernetes": "1.33", "inputs.etcd": "3.5.12, 3.6", "inputs.focus": quickFocus, "inputs.backend": "process"}
	planner := newUser(t)
	a.play(planner, a.file.Jobs["plan"], 0)
	var matrix struct{ Include []struct{ ID string } }
	u.Expect(json.Unmarshal([]byte(strings.TrimPrefix(planner.text("output"), "matrix=")), &matrix)).To(Succeed())
	for _, cell := range matrix.Include {
		a.values["matrix.id"] = cell.ID
		a.play(newUser(t), a.file.Jobs["cell"], 0)
	}
	merger := newUser(t)
	u.Expect(a.play(merger, a.file.Jobs["merge"], 0).out()).To(HavePrefix("::warning title=FAIL"))
	u.Expect(merger.text("summary")).To(And(ContainSubstring("FAIL (known)"), ContainSubstring("PASS")))

	single.exits(0)
	merged := merger.report("report")
	u.Expect(merged.Cells).To(HaveExactElements(HaveField("Status", report.Fail), HaveField("Status", report.Pass)))
	u.Expect(verdictsOf(merged)).To(Equal(verdictsOf(u.report("single"))))
	u.Expect(merged.Plan).To(Equal(u.report("single").Plan))

	for _, lost := range []string{"cell-" + matrix.Include[0].ID, "report"} {
		u.Expect(os.RemoveAll(filepath.Join(a.artifacts, lost))).To(Succeed())
	}
	u.Expect(a.play(newUser(t), a.file.Jobs["merge"], 3).out()).To(HavePrefix("::error title=MISSING"))
}

// compositeAction is the action with these inputs, as after a cache hit.
func compositeAction(t *testing.T, u *user, inputs map[string]string) *actions {
	a := newActions(t, "actions/run/action.yml")
	a.values["steps.source.outputs.digest"] = "cached"
	for name, input := range a.file.Inputs {
		a.values["inputs."+name] = cmp.Or(inputs[name], input.Default)
	}
	actionPath, err := filepath.Abs("../../../.github/actions/run")
	u.Expect(err).NotTo(HaveOccurred())
	u.env = append(u.env, "RUNNER_TEMP="+u.home, "GITHUB_ACTION_PATH="+actionPath)
	install(u, "watchmatrix-bin")
	return a
}

func TestTheCompositeActionRunsClientAndCheck(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.build("my $(informer)", informerSource)
	a := compositeAction(t, u, map[string]string{"command": "client", "kubernetes": "1.33", "focus": "client/close", "args": "--restart\n  -- './my $(informer)'"})
	a.play(u, a.file.Runs, 0)
	u.Expect(u.report(defaultOutName).Cells[0].Results).To(ConsistOf(HaveField("Outcome", report.Pass)))

	u = newUser(t)
	a = compositeAction(t, u, map[string]string{"command": "check", "args": "--kubeconfig 'no such file'"})
	u.Expect(a.play(u, a.file.Runs, 2).progress()).To(ContainSubstring("no such file"))
}

func TestTheCompositeActionIsStrictByDefault(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a := compositeAction(t, u, map[string]string{
		"kubernetes": "1.33", "etcd": "3.5.12", "focus": quickFocus, "artifact": "results", "exec": `"$WATCHMATRIX" check --print-rbac`,
	})

	u.Expect(a.play(u, a.file.Runs, 1).out()).To(And(ContainSubstring("::error title=FAIL"), ContainSubstring("1 known failure, which --strict counts\n")))
	u.Expect(u.text("output")).To(MatchRegexp(`^digest=[0-9a-f]{12}\n$`))
	u.Expect(u.report("_artifacts").Cells[0].Results).To(HaveExactElements(HaveField("Outcome", report.Fail), HaveField("Outcome", report.Pass)))
	u.Expect(filepath.Join(a.artifacts, "results", resultfile.HTML)).To(BeARegularFile())
}

func TestTheCompositeActionFindsGoInTheToolCache(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Expect(os.MkdirAll(u.path("tools/go/1.26.11/arm64/bin"), 0o755)).To(Succeed())
	u.Expect(os.WriteFile(u.path("tools/go/1.26.11/arm64/bin/go"), []byte("#!/bin/sh\necho cached go \"$3\""), 0o755)).To(Succeed())
	u.write("step.sh", "PATH=/nowhere\n"+newActions(t, "actions/run/action.yml").file.Runs.Steps[2].Run)
	u.env = append(u.env, "RUNNER_TEMP="+u.home, "RUNNER_TOOL_CACHE="+u.path("tools"))

	u.Expect(u.run(0, "bash -e step.sh").out()).To(Equal("cached go build\n"))
}

// setup-go allows no other toolchain than the one that it installs.
func TestEveryWorkflowsGoBuildsEveryPin(t *testing.T) {
	g := NewWithT(t)
	modules, err := filepath.Glob("../../../e2e/binaries/pins/*.mod")
	g.Expect(modules, err).NotTo(BeEmpty())
	needed := semver.New(0, 0, 0, "", "")
	for _, module := range append(modules, "../../../go.mod") {
		text, err := os.ReadFile(module)
		g.Expect(err).NotTo(HaveOccurred())
		if version := semver.MustParse(string(regexp.MustCompile(`(?m)^go (\S+)`).FindSubmatch(text)[1])); version.GreaterThan(needed) {
			needed = version
		}
	}
	workflows, err := filepath.Glob("../../../.github/workflows/*.yml")
	g.Expect(workflows, err).NotTo(BeEmpty())
	for _, workflow := range workflows {
		for _, j := range newActions(t, "workflows/"+filepath.Base(workflow)).file.Jobs {
			for _, step := range j.Steps {
				if strings.HasPrefix(step.Uses, "actions/setup-go@") {
					g.Expect(step.With).To(HaveKeyWithValue("go-version", "~"+needed.String()), workflow)
				}
			}
		}
	}
}
