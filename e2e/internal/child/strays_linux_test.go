package child_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/onsi/gomega"
)

func TestADaemonEndsWithItsServer(t *testing.T) {
	g, supervisor := gomega.NewWithT(t), newSupervisor(t)
	pipe := filepath.Join(t.TempDir(), "alive")
	g.Expect(syscall.Mkfifo(pipe, 0o600)).To(gomega.Succeed())
	command := shell(`setsid env -i /bin/sh -c 'exec sleep 100 > alive' & wait`)
	command.Dir = filepath.Dir(pipe)
	server, err := supervisor.Start(command)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	alive, err := os.Open(pipe)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	defer alive.Close()

	server.Kill()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, alive)
	}()
	g.Eventually(ended, patience).Should(gomega.BeClosed())
}
