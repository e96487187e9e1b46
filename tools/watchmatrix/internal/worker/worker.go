package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/framework"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

// TeardownLimit bounds saving a cluster's logs and removing it, which for kind are calls to a container engine.
const TeardownLimit = 2 * time.Minute

type worker struct {
	job Job
	log io.Writer

	sending sync.Mutex
	parent  *json.Encoder
}

// Serve reads a job and runs it. What goes wrong in the cell is told to the parent, not returned.
func Serve(ctx context.Context, stdin io.Reader, log io.Writer) error {
	var job Job
	if err := json.NewDecoder(stdin).Decode(&job); err != nil {
		return fmt.Errorf("reading the job (only \"watchmatrix run\" starts workers): %w", err)
	}
	// A server that inherited the pipe would hide this process's death from the parent.
	syscall.CloseOnExec(messageDescriptor)
	// The log is a pipe to the parent, whose death must not end this process before it has torn down.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	w := &worker{job: job, log: log, parent: json.NewEncoder(os.NewFile(messageDescriptor, "parent"))}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		cancel(errors.New("the parent closed the pipe"))
	}()

	store, err := binaries.New(binaries.Options{Dir: job.CacheDir, Source: job.Source, Progress: log})
	if err != nil {
		return err
	}
	return w.runCell(ctx, store)
}

func (w *worker) runCell(ctx context.Context, store *binaries.Store) error {
	note := func(format string, args ...any) { w.send(Message{Note: fmt.Sprintf(format, args...)}) }
	provider := framework.NewProvider(w.job.Cell, w.job.ClusterOptions(store, note))
	config := envconf.New()
	withCluster, err := envfuncs.CreateCluster(provider, w.job.Name)(ctx, config)
	if err != nil {
		w.sendProblem(ctx, err)
		return w.tearDown(ctx, provider.Destroy)
	}

	cluster := provider.Cluster()
	environment := cluster.Environment()
	w.send(Message{Ready: &environment})

	if err := w.test(ctx, cluster); err != nil {
		w.sendProblem(ctx, err)
	} else if w.job.Keep {
		kubeconfig, err := cluster.Detach()
		if err != nil {
			w.sendProblem(ctx, err)
		}
		w.send(Message{Shutdown: &Shutdown{Kubeconfig: kubeconfig}})
		return nil
	}
	return w.tearDown(withCluster, func(ctx context.Context) error {
		_, err := envfuncs.DestroyCluster(w.job.Name)(ctx, config)
		return err
	})
}

func (w *worker) tearDown(ctx context.Context, destroy func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), TeardownLimit)
	defer cancel()
	if err := destroy(ctx); err != nil {
		return err
	}
	w.send(Message{Shutdown: &Shutdown{}})
	return nil
}

// test runs the scenarios and then the user's command, for as long as every server lives.
func (w *worker) test(ctx context.Context, cluster *e2e.Cluster) error {
	list, err := scenarios.SelectFor(w.job.Cell.Asked(), w.job.Cell.Suites, w.job.Cell.Focus)
	if err != nil {
		return err
	}
	// Scenarios that make no load of their own mostly wait, and waking a second thread for each answer is a fifth of their cost.
	makesLoad := func(s scenarios.Scenario) bool { return s.Cost >= scenarios.CostLoad }
	if !slices.ContainsFunc(list, makesLoad) {
		runtime.GOMAXPROCS(1)
	}
	ctx, guard := guardHealth(ctx, cluster)
	defer guard.close()
	log := resultLog{to: w.log, due: slices.Repeat(list, w.job.Repeat)}
	record := func(result report.Result) {
		if guard.vouches(ctx, result.Outcome) {
			w.send(Message{Result: &result})
			log.add(result)
		}
	}

	target := cluster.Target()
	target.Random.Shrink, target.Random.Point = w.job.Shrink, w.job.Point
	session, err := scenarios.Open(ctx, target)
	if err != nil {
		return guard.blame(ctx, fmt.Errorf("setting up the scenarios: %w", err))
	}
	err = session.RunAll(ctx, slices.Repeat(list, w.job.Repeat), record)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}

	// Tidying a cluster takes seconds, so it is done only for someone who will see it.
	if w.job.Keep || w.job.Exec != "" {
		if err := session.Close(ctx); err != nil {
			return guard.blame(ctx, fmt.Errorf("cleaning up after the scenarios: %w", err))
		}
	}
	if w.job.Exec != "" {
		record(w.execute(ctx, cluster))
	}
	return context.Cause(ctx)
}

func (w *worker) sendProblem(ctx context.Context, err error) {
	if ctx.Err() != nil {
		err = fmt.Errorf("the worker was stopped: %w", context.Cause(ctx))
	}
	w.send(Message{Problem: err.Error()})
}

// send has no error to give: if the parent is gone, the end of standard input says so.
func (w *worker) send(message Message) {
	w.sending.Lock()
	defer w.sending.Unlock()
	_ = w.parent.Encode(message)
}
