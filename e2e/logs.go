package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/internal/redact"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// logs says where a cluster's logs go. Programs write their own files, and a kept server outlives this process, so no
// pipe could redact it all: a cell that may log a secret writes to its private folder, and LogDir gets a copy.
type logs struct {
	written string
	// copied is empty if the logs stay where they are written.
	copied   string
	redactor *redact.Redactor
}

func newLogs(cell matrix.Cell, opts Options, state *cluster.State) logs {
	l := logs{written: filepath.Join(state.Dir, "logs"), redactor: redact.New(os.Environ(), append(redact.Lines(cell), opts.Exec)...)}
	lines := strings.Join(redact.Lines(cell), "\n")
	hasSecret := l.redactor.String(lines) != lines
	if opts.Exec != "" || cell.RunsUsersLines() || hasSecret {
		l.copied = opts.LogDir
	} else if opts.LogDir != "" {
		l.written = opts.LogDir
	}
	return l
}

func (l logs) save() error {
	if l.copied == "" {
		return nil
	}
	if err := l.redactor.CopyDir(l.copied, l.written); err != nil {
		return fmt.Errorf("saving the logs to %s: %w", l.copied, err)
	}
	return nil
}

// redactedError quotes a log, and names the place where that is saved.
type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }

func (l logs) redactError(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	if l.copied != "" {
		message = strings.ReplaceAll(message, l.written, l.copied)
	}
	return redactedError{l.redactor.Preserving(l.copied, l.written).String(message), err}
}
