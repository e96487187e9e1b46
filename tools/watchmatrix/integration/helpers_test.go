package integration

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/watchmatrix/watchmatrix/matrix/report"
)

const (
	stampedVersion = "v0.0.0-test"
	binDirVariable = "WATCHMATRIX_TEST_BIN"
	// markVariable is inherited by every process that a run starts, so that a test can tell its own from all others.
	markVariable = "WATCHMATRIX_TEST_MARK"
	// hangTimeout only ends a test that hangs.
	hangTimeout  = 15 * time.Minute
	pollInterval = 20 * time.Millisecond
)

// TestMain builds the real program and puts it on the PATH. The test binary cannot stand in for it:
// as a worker it would run this package's own Ginkgo specs too.
func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		m.Run()
		return
	}
	if err := runWithProgram(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithProgram(m *testing.M) error {
	dir, err := os.MkdirTemp("", "watchmatrix-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil { // some tests run it as another user
		return err
	}
	for name, value := range map[string]string{
		binDirVariable: dir,
		"PATH":         dir + string(os.PathListSeparator) + os.Getenv("PATH"),
		// Under Actions, the failures that these tests provoke must not reach the job's own summary.
		"GITHUB_ACTIONS": "",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	for _, step := range [][]string{
		{"go", "build", "-buildvcs=false", "-ldflags", "-s -w -X main.version=" + stampedVersion, "-o", program(), ".."},
		// With an empty cache this takes minutes, which should count against no test.
		{program(), "fetch", "--k8s", "1.33", "--etcd", "3.5.12,3.5.21,3.6"},
		{program(), "fetch", "--k8s", "1.36", "--controller-manager"},
	} {
		if output, err := exec.CommandContext(context.Background(), step[0], step[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %w\n%s", step, err, output)
		}
	}
	m.Run()
	return nil
}

func program() string { return filepath.Join(os.Getenv(binDirVariable), "watchmatrix") }

// user types commands in a folder of their own.
type user struct {
	*WithT
	t    testing.TB
	home string
	// env and credential change how the following commands run.
	env        []string
	credential *syscall.Credential
}

// newUser has no container engine, whatever the machine has.
func newUser(t testing.TB) *user {
	if testing.Short() {
		t.Skip("left out by -short: it runs the built program")
	}
	home := t.TempDir()
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(hangTimeout)
	g.SetDefaultEventuallyPollingInterval(pollInterval)
	return &user{WithT: g, t: t, home: home, env: []string{
		markVariable + "=" + home,
		"KIND_EXPERIMENTAL_PROVIDER=docker",
		"DOCKER_HOST=unix://" + filepath.Join(home, "no-engine.sock"),
	}}
}

func (u *user) path(elements ...string) string {
	return filepath.Join(append([]string{u.home}, elements...)...)
}

func (u *user) write(name, text string) {
	u.t.Helper()
	u.Expect(os.WriteFile(u.path(name), []byte(text), 0o644)).To(Succeed())
}

// text is a file's content, or nothing if there is no such file yet.
func (u *user) text(elements ...string) string {
	data, _ := os.ReadFile(u.path(elements...))
	return string(data)
}

// command is a running or finished command line.
type command struct {
	user           *user
	process        *exec.Cmd
	stdout, stderr *gbytes.Buffer
	exited         chan struct{}
}

// start runs a line as a shell does, in a process group of its own as at a terminal.
func (u *user) start(line string) *command {
	u.t.Helper()
	c := &command{user: u, stdout: gbytes.NewBuffer(), stderr: gbytes.NewBuffer(), exited: make(chan struct{})}
	c.process = exec.CommandContext(context.Background(), "/bin/sh", "-c", "exec "+line)
	c.process.Dir, c.process.Env = u.home, append(os.Environ(), u.env...)
	c.process.Stdout, c.process.Stderr = c.stdout, c.stderr
	c.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: u.credential}
	u.Expect(c.process.Start()).To(Succeed())
	go func() {
		_ = c.process.Wait()
		close(c.exited)
	}()
	u.t.Cleanup(func() {
		_ = c.process.Process.Signal(syscall.SIGTERM)
		<-c.exited
	})
	return c
}

// run starts a line and expects this exit status.
func (u *user) run(status int, line string) *command {
	u.t.Helper()
	return u.start(line).exits(status)
}

func (c *command) exits(status int) *command {
	c.user.t.Helper()
	c.user.Expect(c.status()).To(Equal(status), c.transcript)
	return c
}

func (c *command) status() int {
	c.user.Eventually(c.exited).Should(BeClosed(), c.transcript)
	return c.process.ProcessState.ExitCode()
}

func (c *command) out() string      { return string(c.stdout.Contents()) }
func (c *command) progress() string { return string(c.stderr.Contents()) }

func (c *command) transcript() string {
	return fmt.Sprintf("%s\n%s%s", c.process.Args[2], c.progress(), c.out())
}

func (u *user) report(dir string) report.Report {
	u.t.Helper()
	var rep report.Report
	u.Expect(json.Unmarshal([]byte(u.text(dir, "report.json")), &rep)).To(Succeed())
	return rep
}

// cell is the cell of that ID in a folder's report.
func (u *user) cell(dir string, id report.CellID) (cell report.Cell) {
	u.t.Helper()
	u.Expect(u.report(dir).Cells).To(ContainElement(HaveField("ID", id), &cell))
	return cell
}

func (u *user) result(cell report.Cell, id report.ScenarioID) (result report.Result) {
	u.t.Helper()
	u.Expect(cell.Results).To(ContainElement(HaveField("Scenario", id), &result))
	return result
}
