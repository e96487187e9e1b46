package kind

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindlog "sigs.k8s.io/kind/pkg/log"

	"github.com/watchmatrix/watchmatrix/internal/logtail"
)

const logsTimeout = 20 * time.Second

// fileLog takes all that kind says, kubeadm's output included.
type fileLog struct {
	file  *os.File
	lines *log.Logger
}

func openLog(dir string) (fileLog, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fileLog{}, fmt.Errorf("making the folder for logs: %w", err)
	}
	file, err := os.Create(filepath.Join(dir, "kind.log"))
	if err != nil {
		return fileLog{}, fmt.Errorf("opening kind's log: %w", err)
	}
	return fileLog{file: file, lines: log.New(file, "", log.Ltime|log.Lmicroseconds)}, nil
}

func (l fileLog) close()                             { _ = l.file.Close() }
func (l fileLog) V(kindlog.Level) kindlog.InfoLogger { return l }
func (l fileLog) Enabled() bool                      { return true }
func (l fileLog) Info(message string)                { l.lines.Print(message) }
func (l fileLog) Warn(message string)                { l.lines.Print(message) }
func (l fileLog) Error(message string)               { l.lines.Print(message) }
func (l fileLog) Infof(format string, args ...any)   { l.lines.Printf(format, args...) }
func (l fileLog) Warnf(format string, args ...any)   { l.lines.Printf(format, args...) }
func (l fileLog) Errorf(format string, args ...any)  { l.lines.Printf(format, args...) }

// saveServerLogs keeps the same files as the process backend does.
func (c *kindCluster) saveServerLogs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	var errs []error
	for _, s := range servers() {
		file, err := os.Create(filepath.Join(c.spec.LogDir, string(s)+".log"))
		if err != nil {
			return err
		}
		errs = append(errs, c.node.copyLog(ctx, s, file), file.Close())
	}
	return errors.Join(errs...)
}

// collectLogs has kind save all that it can of a node that failed, and says where if there was a node.
func (c *kindCluster) collectLogs(ctx context.Context, provider *kindcluster.Provider) (dir string, collected bool) {
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	dir = filepath.Join(c.spec.LogDir, "kind")
	nodeDir := filepath.Join(dir, c.node.name())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = provider.CollectLogs(c.spec.Name, dir) // Some of a broken node's logs are always missing.
		// Logs get uploaded, and this holds the node's environment, with any proxy password.
		_ = os.Remove(filepath.Join(nodeDir, "inspect.json"))
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	_, err := os.Stat(nodeDir)
	return nodeDir, err == nil
}

func (c *kindCluster) lastLines(ctx context.Context, s server) string {
	var text strings.Builder
	if err := c.node.copyLog(ctx, s, &text); err != nil {
		return "its log cannot be read: " + err.Error()
	}
	return logtail.QuoteServer("its log", text.String())
}
