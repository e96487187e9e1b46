package child_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/matrix"
)

const patience = time.Minute

// TestMain lets the test binary play an owner that can be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("CHILD_TEST_OWNER_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	supervisor := &child.Supervisor{StateDir: dir, LogDir: dir, Detach: os.Getenv("CHILD_TEST_DETACH") == "true"}
	// The server is a grandchild, as behind a wrapper script, and holds the pipe open for as long as it lives.
	if _, err := supervisor.Start(shell(`sleep 300 > "$CHILD_TEST_OWNER_DIR/alive"; true`)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println("started")
	time.Sleep(patience)
	supervisor.Kill()
}

func shell(script string) child.Command {
	return child.Command{Name: "server", Path: "/bin/sh", Args: []string{"-c", script}}
}

func newSupervisor(t *testing.T) *child.Supervisor {
	supervisor := &child.Supervisor{StateDir: t.TempDir(), LogDir: t.TempDir()}
	t.Cleanup(supervisor.Kill)
	return supervisor
}

func never(context.Context) error { return errors.New("not yet") }

// orphan starts an owner and kills it with SIGKILL. The channel closes when the owner's server has ended.
func orphan(t *testing.T, detach bool) (stateDir string, serverEnded <-chan struct{}) {
	g := gomega.NewWithT(t)
	dir := t.TempDir()
	t.Cleanup(func() { g.Expect(child.Sweep(context.Background(), dir)).To(gomega.Succeed()) })
	g.Expect(syscall.Mkfifo(filepath.Join(dir, "alive"), 0o600)).To(gomega.Succeed())
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env = append(os.Environ(), "CHILD_TEST_OWNER_DIR="+dir, "CHILD_TEST_DETACH="+strconv.FormatBool(detach))
	output, err := owner.StdoutPipe()
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(owner.Start()).To(gomega.Succeed())
	g.Expect(bufio.NewReader(output).ReadString('\n')).To(gomega.Equal("started\n"))

	alive, err := os.Open(filepath.Join(dir, "alive"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer alive.Close()
		_, _ = alive.Read(make([]byte, 1))
	}()
	g.Consistently(ended).ShouldNot(gomega.BeClosed())
	g.Expect(owner.Process.Kill()).To(gomega.Succeed())
	g.Expect(owner.Wait()).To(gomega.MatchError("signal: killed"))
	return dir, ended
}

func TestServerEndsWithItsKilledOwner(t *testing.T) {
	_, ended := orphan(t, false)
	gomega.NewWithT(t).Eventually(ended, patience).Should(gomega.BeClosed())
}

func TestDetachedServerLivesUntilSwept(t *testing.T) {
	g := gomega.NewWithT(t)
	dir, ended := orphan(t, true)
	g.Consistently(ended, 300*time.Millisecond).ShouldNot(gomega.BeClosed())
	g.Expect(child.Sweep(t.Context(), dir)).To(gomega.Succeed())
	g.Eventually(ended, patience).Should(gomega.BeClosed())
}

func TestSweepSparesAProcessThatReusedARecordedID(t *testing.T) {
	g := gomega.NewWithT(t)
	stranger := exec.CommandContext(t.Context(), "sleep", "300")
	stranger.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	g.Expect(stranger.Start()).To(gomega.Succeed())
	dir := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(dir, "server-1.pgid"), []byte(strconv.Itoa(stranger.Process.Pid)), 0o600)).To(gomega.Succeed())

	g.Expect(child.Sweep(t.Context(), dir)).To(gomega.Succeed())

	g.Expect(stranger.Process.Signal(syscall.SIGTERM)).To(gomega.Succeed())
	g.Expect(stranger.Wait()).To(gomega.MatchError("signal: terminated"))
}

func TestDeathAtStartGivesTheCauseFromThisRunOnly(t *testing.T) {
	g := gomega.NewWithT(t)
	supervisor := newSupervisor(t)
	var last error
	for _, script := range []string{"echo 'Error: earlier run'; exit 1", "echo 'Error: bad flag'; seq 100; exit 7"} {
		server, err := supervisor.Start(shell(script))
		g.Expect(err).NotTo(gomega.HaveOccurred())
		last = server.Await(t.Context(), never)
	}
	g.Expect(last).To(gomega.MatchError(gomega.MatchRegexp(`(?s)^server exited before it was ready \(exit status 7\).*Error: bad flag.*100$`)))
	g.Expect(last.Error()).NotTo(gomega.ContainSubstring("earlier run"))
}

func TestHealthNamesOnlyAnUnaskedDeath(t *testing.T) {
	g := gomega.NewWithT(t)
	supervisor := newSupervisor(t)
	stopped, err := supervisor.Start(shell("trap '' TERM; sleep 300"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	stopped.Terminate(10 * time.Millisecond)
	g.Expect(supervisor.Health()).To(gomega.Succeed())

	_, err = supervisor.Start(shell("echo out of memory; exit 2"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Eventually(supervisor.Health, patience).Should(gomega.MatchError(gomega.MatchRegexp(`(?s)server died \(exit status 2\).*out of memory`)))
}

func TestHealthLeavesADeathAtStartToTheWait(t *testing.T) {
	g := gomega.NewWithT(t)
	supervisor := newSupervisor(t)
	server, err := supervisor.Start(shell("exit 1"))
	g.Expect(err).NotTo(gomega.HaveOccurred())

	err = server.Await(t.Context(), func(ctx context.Context) error {
		<-ctx.Done()
		g.Expect(supervisor.Health()).To(gomega.Succeed())
		return ctx.Err()
	})

	g.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("exited before it was ready")))
	g.Expect(supervisor.Health()).To(gomega.Succeed())
}

func TestAFaultOrARestartDoesNotHideAnEarlierDeath(t *testing.T) {
	for name, end := range map[string]func(*child.Process){
		"crash": (*child.Process).Crash, "restart": func(p *child.Process) { p.Terminate(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			g := gomega.NewWithT(t)
			supervisor := newSupervisor(t)
			running, err := supervisor.Start(shell("sleep 300"))
			g.Expect(err).NotTo(gomega.HaveOccurred())
			end(running)
			g.Expect(supervisor.Health()).To(gomega.Succeed())

			dead, err := supervisor.Start(shell("echo panic; exit 2"))
			g.Expect(err).NotTo(gomega.HaveOccurred())
			g.Eventually(supervisor.Health, patience).ShouldNot(gomega.Succeed())
			end(dead)
			g.Expect(supervisor.Health()).To(gomega.MatchError(gomega.ContainSubstring("server died (exit status 2)")))
		})
	}
}

func TestCancelledWaitGivesTheLastAnswer(t *testing.T) {
	g := gomega.NewWithT(t)
	server, err := newSupervisor(t).Start(shell("sleep 300"))
	g.Expect(err).NotTo(gomega.HaveOccurred())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(server.Await(ctx, never)).To(gomega.And(gomega.MatchError(context.Canceled), gomega.MatchError(gomega.ContainSubstring("not yet"))))
}

func TestPortTakenBeforeTheBindIsChosenAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("left out by -short: it starts etcd")
	}
	g := gomega.NewWithT(t)
	store, err := binaries.New(binaries.Options{Source: binaries.Build})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	version, err := matrix.ParseVersion("3.5.21")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	etcd, err := store.Get(t.Context(), binaries.Etcd, version)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	supervisor := newSupervisor(t)

	var tried []child.Port
	err = child.WithPorts(t.Context(), 2, func(ports []child.Port) error {
		if tried = append(tried, ports[0]); len(tried) == 1 {
			squatter, err := new(net.ListenConfig).Listen(t.Context(), "tcp", ports[0].Address())
			g.Expect(err).NotTo(gomega.HaveOccurred())
			t.Cleanup(func() { squatter.Close() })
		}
		client := "http://" + ports[0].Address()
		server, err := supervisor.Start(child.Command{Name: "etcd", Path: etcd.Path, Args: []string{
			"--data-dir=" + filepath.Join(supervisor.StateDir, "data"), "--listen-peer-urls=http://" + ports[1].Address(),
			"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
			"--initial-advertise-peer-urls=http://" + ports[1].Address(), "--initial-cluster=default=http://" + ports[1].Address(),
		}})
		g.Expect(err).NotTo(gomega.HaveOccurred())
		// The squatter accepts and never answers, so only the server's exit can end this wait.
		return server.Await(t.Context(), child.Answers(http.DefaultClient, client+"/health"))
	})

	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(len(tried)).To(gomega.BeNumerically(">=", 2))
	g.Expect(tried[1]).NotTo(gomega.Equal(tried[0]))
	g.Expect(supervisor.Health()).To(gomega.Succeed())
}
