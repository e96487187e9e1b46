package kind

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/internal/logtail"
)

const (
	// createTimeout lies past the four minutes that kubeadm gives a control plane, so that its own error comes first.
	createTimeout = 6 * time.Minute
	// abandonPoll is how often an abandoned create is robbed of its node again.
	abandonPoll = 200 * time.Millisecond
)

var kubeadmVerdict = regexp.MustCompile(`(?m)^error(: | execution phase ).*`)

// create leaves nothing behind when it fails.
func (c *kindCluster) create(ctx context.Context) error {
	log, err := openLog(c.spec.LogDir)
	if err != nil {
		return err
	}
	defer log.close()
	runtime := kindcluster.ProviderWithDocker()
	if c.node.engine == Podman {
		runtime = kindcluster.ProviderWithPodman()
	}
	provider := kindcluster.NewProvider(runtime, kindcluster.ProviderWithLogger(log))
	return child.WithPorts(ctx, 2, func(free []child.Port) error {
		c.ports = ports{apiServer: free[0], etcd: free[1]}
		if err := c.writePatches(); err != nil {
			return err
		}
		return c.attempt(ctx, provider)
	})
}

func (c *kindCluster) attempt(ctx context.Context, provider *kindcluster.Provider) error {
	creating, stop := context.WithTimeoutCause(ctx, createTimeout, fmt.Errorf("it was not up after %s", createTimeout))
	defer stop()
	var kindErr error
	kindReturned, failed := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(kindReturned)
		kindErr = c.runKind(provider)
	}()
	go func() { failed <- c.watchStart(creating) }()

	var err error
	select {
	case err = <-failed:
	case <-kindReturned:
		if err = kindErr; err == nil {
			err = c.connect(creating)
		}
	}
	stop()
	if err == nil {
		return nil
	}
	err = fmt.Errorf("creating the kind cluster: %w", err)
	// An interrupted user wants the prompt back, not logs.
	if !errors.Is(context.Cause(ctx), context.Canceled) && !errors.Is(err, child.ErrPortTaken) {
		if dir, ok := c.collectLogs(context.WithoutCancel(ctx), provider); ok {
			err = fmt.Errorf("%w\nthe node's logs are in %s", err, dir)
		}
	}
	if removeErr := c.abandon(context.WithoutCancel(ctx), kindReturned); removeErr != nil {
		return fmt.Errorf("%w\n%w: %w", err, cluster.ErrLeftBehind, removeErr)
	}
	return err
}

func (c *kindCluster) runKind(provider *kindcluster.Provider) error {
	create := func() error {
		return provider.Create(c.spec.Name, kindcluster.CreateWithV1Alpha4Config(c.config()),
			kindcluster.CreateWithKubeconfigPath(c.adminKubeconfig()), kindcluster.CreateWithRetain(true))
	}
	err := create()
	if err != nil && strings.Contains(err.Error(), "failed to ensure podman network") {
		err = create() // Two first clusters both made kind's network, and this one lost.
	}
	return explain(err)
}

// explain says what kind was doing and what the command that failed had to say.
func explain(err error) error {
	failed := kindexec.RunErrorForError(err)
	if failed == nil {
		return err
	}
	output := string(failed.Output)
	// kubeadm's verdict lies between its debug lines and a stack trace.
	if verdict := kubeadmVerdict.FindString(output); verdict != "" {
		output = verdict
	}
	// kind's message holds the whole command line, with any proxy password in it.
	doing, _, _ := strings.Cut(err.Error(), "command \"")
	err = fmt.Errorf("%s%s failed (%w)\n%s", doing, strings.Join(failed.Command[:2], " "), failed.Inner, logtail.QuoteServer("its output", output))
	if failed.Command[1] == "run" && (strings.Contains(output, syscall.EADDRINUSE.Error()) || strings.Contains(output, "port is already allocated")) {
		return fmt.Errorf("%w: %w", child.ErrPortTaken, err)
	}
	return err
}

// abandon ends a create, which kind offers no way to cancel, by taking its node away until it gives up.
func (c *kindCluster) abandon(ctx context.Context, kindReturned <-chan struct{}) error {
	deadline := time.After(removeTimeout)
	for {
		select {
		case <-kindReturned:
			return c.node.remove(ctx)
		case <-deadline:
			return errors.Join(errors.New("kind is still at work"), c.node.remove(ctx))
		case <-time.After(abandonPoll):
			_ = c.node.remove(ctx) // It races with kind. The last removal is the one that counts.
		}
	}
}
