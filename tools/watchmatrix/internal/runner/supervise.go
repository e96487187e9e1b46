package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/internal/logtail"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/worker"
)

const (
	workerLogName = "worker.log"
	// processGrace is the time that a worker has to stop child processes, once told to, before it is killed.
	processGrace = 30 * time.Second
)

// workerState is what a worker has reported so far.
type workerState struct {
	environment *report.Environment
	results     []report.Result
	notes       []string
	problem     string
	execStarted bool
	shutdown    *worker.Shutdown
}

func (s *workerState) add(message worker.Message) {
	switch {
	case message.Ready != nil:
		s.environment = message.Ready
	case message.Result != nil:
		s.results = append(s.results, *message.Result)
	case message.Note != "":
		s.notes = append(s.notes, message.Note)
	case message.ExecStarted:
		s.execStarted = true
	case message.Problem != "":
		s.problem = message.Problem
	case message.Shutdown != nil:
		s.shutdown = message.Shutdown
	}
}

// supervise runs a worker to its end, calling onNews after each of its messages. When ctx ends, the worker is
// told to tear down, and killed if it does not. An error means that it left without a Shutdown message.
func supervise(ctx context.Context, job worker.Job, onNews func(workerState)) (workerState, error) {
	logPath := filepath.Join(job.LogDir, workerLogName)
	file, err := os.Create(logPath)
	if err != nil {
		return workerState{}, fmt.Errorf("opening the worker's log: %w", err)
	}
	defer file.Close()
	log := job.Redactor().Writer(lossy{file})
	command, messages, err := startWorker(ctx, job, log)
	if err != nil {
		return workerState{}, fmt.Errorf("starting the worker: %w", err)
	}
	defer messages.Close()

	var state workerState
	for decoder := json.NewDecoder(messages); ; {
		var message worker.Message
		if decoder.Decode(&message) != nil {
			break
		}
		state.add(message)
		onNews(state)
	}
	_ = command.Wait() // its messages say more than the exit status
	_ = log.Close()
	if state.shutdown != nil {
		return state, nil
	}

	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // fails if nothing is left of its group
	return state, fmt.Errorf("the worker died (%s)%s", command.ProcessState, deathNote(command.ProcessState, logPath))
}

// lossy drops what it cannot write. A log on a full disk must not close the pipe that feeds it.
type lossy struct{ io.Writer }

func (l lossy) Write(data []byte) (int, error) {
	_, _ = l.Writer.Write(data)
	return len(data), nil
}

func deathNote(state *os.ProcessState, logPath string) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() && status.Signal() == syscall.SIGKILL {
		return "; if nobody killed it, the machine may have run out of memory: lower --parallel"
	}
	return "\n" + logtail.Quote("its log", logtail.Read(logPath, 0))
}

func startWorker(ctx context.Context, job worker.Job, log io.Writer) (*exec.Cmd, io.ReadCloser, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	messages, workersEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer workersEnd.Close()

	command := exec.CommandContext(ctx, self, worker.Command)
	command.Stdout, command.Stderr = log, log
	command.ExtraFiles = []*os.File{workersEnd}
	// Ctrl-C goes to the terminal's whole process group. Servers that it reached would seem to have died.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = processGrace
	if job.Backend == e2e.Kind {
		command.WaitDelay = worker.TeardownLimit
	}
	lifeline, err := command.StdinPipe()
	if err == nil {
		command.Cancel = lifeline.Close
		err = command.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, messages.Close())
	}
	_ = json.NewEncoder(lifeline).Encode(job) // a worker that did not get its job says so as it exits
	return command, messages, nil
}
