package kind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Engine is the command of a container engine.
type Engine string

// The engines, in the order in which kind itself prefers them.
const (
	Docker Engine = "docker"
	Podman Engine = "podman"
)

const (
	// engineVariable is kind's own way to choose an engine.
	engineVariable = "KIND_EXPERIMENTAL_PROVIDER"
	answerTimeout  = 8 * time.Second
	// pipeGrace bounds the wait for a killed client's children to let go of its output.
	pipeGrace = time.Second
)

// ErrNoEngine says that neither Docker nor Podman answered.
var ErrNoEngine = errors.New("no container engine answers")

// errNoClient says that the engine's own command is not there to ask.
var errNoClient = errors.New("is not installed")

// FindEngine returns the first engine that answers. One that the environment names is the only one asked.
func FindEngine(ctx context.Context) (Engine, error) {
	candidates := []Engine{Docker, Podman}
	switch chosen := Engine(os.Getenv(engineVariable)); chosen {
	case "":
	case Docker, Podman:
		candidates = []Engine{chosen}
	default:
		return "", fmt.Errorf("%w (%s is %q: want docker or podman)", ErrNoEngine, engineVariable, chosen)
	}
	var reasons []string
	for _, engine := range candidates {
		err := engine.probe(ctx)
		if err == nil {
			return engine, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		reasons = append(reasons, err.Error())
		// With no Docker client, DOCKER_HOST is likely Podman's socket, set for the sake of other tools.
		if os.Getenv(engine.hostVariable()) != "" && !errors.Is(err, errNoClient) {
			break
		}
	}
	return "", fmt.Errorf("%w (%s)", ErrNoEngine, strings.Join(reasons, "; "))
}

func (e Engine) probe(ctx context.Context) error {
	if _, err := exec.LookPath(string(e)); err != nil {
		return fmt.Errorf("%s %w", e, errNoClient)
	}
	if isRemote(os.Getenv(e.hostVariable())) {
		return fmt.Errorf("%s names another machine, where a node's ports would be out of reach", e.hostVariable())
	}
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("no answer in %s", answerTimeout))
	defer cancel()
	if e == Docker {
		if version, _ := e.Run(ctx, "--version"); strings.HasPrefix(version, "podman") {
			return fmt.Errorf("docker %w, only Podman's stand-in for it", errNoClient)
		}
	}
	_, err := e.Run(ctx, "ps", "--quiet", "--filter", "label="+clusterLabel)
	return err
}

// hostVariable tells the engine's client where to connect.
func (e Engine) hostVariable() string {
	if e == Podman {
		return "CONTAINER_HOST"
	}
	return "DOCKER_HOST"
}

func isRemote(host string) bool {
	address, err := url.Parse(host)
	if err != nil || address.Scheme != "tcp" && address.Scheme != "ssh" {
		return false
	}
	return address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback()
}

// Run runs the engine's command and returns its output without the final newline.
func (e Engine) Run(ctx context.Context, args ...string) (string, error) {
	var output strings.Builder
	err := e.Stream(ctx, nil, &output, args...)
	return strings.TrimSpace(output.String()), err
}

// Stream runs the engine's command between two streams, either of which may be nil.
func (e Engine) Stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, string(e), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, stdout, &stderr, pipeGrace
	err := cmd.Run()
	if err == nil {
		return nil
	}
	if complaint := lastError(stderr.String()); ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if complaint != "" {
		err = errors.New(complaint)
	}
	return fmt.Errorf("%s %s: %w", e, args[0], err)
}

// lastError skips the warnings before an engine's error, and the pointer to its help after it.
func lastError(stderr string) string {
	var complaint string
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "--help") {
			complaint = strings.TrimPrefix(line, "Error: ")
		}
	}
	return complaint
}
