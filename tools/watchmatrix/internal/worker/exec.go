package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/internal/logtail"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// The result that the user's own command gives.
const (
	ExecScenario  report.ScenarioID = "exec/command"
	ExecViolation report.Violation  = "command-failed"
)

const (
	execLogName  = "exec.log"
	execLogBytes = 16 << 20
	// The shell's own exit statuses, which are no verdict of the command's.
	notExecutable, notFound = 126, 127
)

// ExecTail gives the last output of the user's command, to follow the first line of a message.
func ExecTail(logDir string) string {
	return "\n" + logtail.Quote("its output", logtail.Read(filepath.Join(logDir, execLogName), 0))
}

// execute runs the user's command against the cluster.
func (w *worker) execute(ctx context.Context, cluster *e2e.Cluster) report.Result {
	started := time.Now()
	connected, err := w.runCommand(ctx, cluster)
	result := report.Result{
		Scenario:   ExecScenario,
		Notes:      []string{"the output is in " + execLogName + ", among the cell's logs"},
		DurationMS: time.Since(started).Milliseconds(),
	}
	var exit *exec.ExitError
	switch {
	case err == nil:
		result.Outcome, result.Expected, result.NoRequest = report.Pass, true, !connected
	case errors.As(err, &exit) && (exit.ExitCode() == notExecutable || exit.ExitCode() == notFound):
		result.Outcome = report.Error
		result.Message = "the shell could not find or start the command (" + exit.String() + ")" + ExecTail(w.job.LogDir)
	case errors.As(err, &exit):
		result.Outcome, result.Violation, result.NoRequest = report.Fail, ExecViolation, !connected
		result.Message = "the command ended with " + exit.String() + ExecTail(w.job.LogDir)
		result.Cause = "the command given to --exec failed"
		result.Remedy = "read " + execLogName + " among the cell's logs; --keep leaves the cluster up for a closer look"
	default:
		result.Outcome, result.Message = report.Error, fmt.Sprintf("running the command: %v", err)
	}
	return result
}

func (w *worker) runCommand(ctx context.Context, cluster *e2e.Cluster) (connected bool, err error) {
	self, err := os.Executable()
	if err != nil {
		return false, err
	}
	file, err := os.Create(filepath.Join(w.job.LogDir, execLogName))
	if err != nil {
		return false, err
	}
	defer file.Close()
	redacted := w.job.Redactor().Writer(file)
	defer redacted.Close()
	log := &boundedLog{to: redacted, keep: execLogBytes / 2}
	defer log.close()

	w.send(Message{ExecStarted: true})
	return cluster.Exec(ctx, log, "WATCHMATRIX="+self, "WATCHMATRIX_CELL="+string(w.job.Cell.ID()))
}
